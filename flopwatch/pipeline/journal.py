"""The cases that an unfinished run has timed, so that the same command goes on where it was stopped."""

import time
from collections.abc import Callable
from typing import Any

import msgspec

from ..core import cache
from ..core.errors import log
from ..core.files import digest_of
from .results import SampledResult

JOURNAL_SECTION = "journal"
# Older timings belong to another night.
MAX_AGE_SECONDS = 12 * 3600


class _Timed(msgspec.Struct):
    time: float
    sampled: list[SampledResult]


class Journal:
    def __init__(self, *scope: Any) -> None:
        self._scope = scope
        self._keys: list[str] = []

    def once(self, what: Any, measure: Callable[[], list[SampledResult]]) -> list[SampledResult]:
        key = digest_of(self._scope, what)
        self._keys.append(key)
        page = cache.recall(JOURNAL_SECTION, key, _Timed)
        if page and 0 <= time.time() - page.time < MAX_AGE_SECONDS:
            log.info("%s was timed before this run was interrupted.", page.sampled[0].result.case)
            return page.sampled
        sampled = measure()
        if any(each.result.timing for each in sampled):
            cache.remember(JOURNAL_SECTION, key, _Timed(time.time(), sampled))
        return sampled

    def discard(self) -> None:
        """Call it once the record is stored."""
        for key in self._keys:
            cache.forget(JOURNAL_SECTION, key)
