"""The cases that an unfinished run has timed, so that the same command goes on where it was stopped."""

import time
from collections.abc import Callable
from typing import Any

import msgspec

from .. import cache
from ..errors import log
from ..files import digest_of
from .results import Finding

SHELF = "journal"
# Older timings belong to another night.
MAX_AGE_SECONDS = 12 * 3600


class _Page(msgspec.Struct):
    time: float
    findings: list[Finding]


class Journal:
    def __init__(self, *scope: Any) -> None:
        self._scope = scope
        self._keys: list[str] = []

    def once(self, what: Any, measure: Callable[[], list[Finding]]) -> list[Finding]:
        key = digest_of(self._scope, what)
        self._keys.append(key)
        page = cache.recall(SHELF, key, _Page)
        if page and 0 <= time.time() - page.time < MAX_AGE_SECONDS:
            log.info("%s was timed before this run was interrupted.", page.findings[0].result.case)
            return page.findings
        findings = measure()
        if any(finding.result.timing for finding in findings):
            cache.remember(SHELF, key, _Page(time.time(), findings))
        return findings

    def discard(self) -> None:
        """Call it once the record is stored."""
        for key in self._keys:
            cache.forget(SHELF, key)
