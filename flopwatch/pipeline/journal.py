"""The cases that an unfinished run has timed, so that the same command goes on where it was stopped."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from ..core import cache
from ..core.errors import log
from ..core.files import digest_of
from ..core.schema import Machine
from ..store.folder import Store
from .results import SampledResult

JOURNAL_SECTION = "journal"
# Older timings belong to another night.
MAX_AGE_SECONDS = 12 * 3600


class _Timed(msgspec.Struct):
    time: float
    sampled: list[SampledResult]
    # The record that it was about to be stored in.
    record: str | None = None


class Journal:
    def __init__(self, store: Store, machine: Machine) -> None:
        self._store, self._scope = store, (str(store.path.resolve()), machine)
        self._keys: list[str] = []

    def once(self, what: Any, measure: Callable[[], list[SampledResult]]) -> list[SampledResult]:
        key = digest_of(self._scope, what)
        self._keys.append(key)
        page = cache.recall(JOURNAL_SECTION, key, _Timed)
        is_spent = page and page.record and self._store.holds(page.record)
        if page and 0 <= time.time() - page.time < MAX_AGE_SECONDS and not is_spent:
            log.info("%s was timed before this run was interrupted.", page.sampled[0].result.case)
            return page.sampled
        sampled = measure()
        if any(each.result.timing for each in sampled):
            cache.remember(JOURNAL_SECTION, key, _Timed(time.time(), sampled))
        return sampled

    @contextmanager
    def storing(self, record_id: str) -> Iterator[None]:
        """A kill at any point of storing leaves each timing either in the record or for the next run, never both."""
        for key in self._keys:
            if page := cache.recall(JOURNAL_SECTION, key, _Timed):
                cache.remember(JOURNAL_SECTION, key, msgspec.structs.replace(page, record=record_id))
        yield
        for key in self._keys:
            cache.forget(JOURNAL_SECTION, key)
