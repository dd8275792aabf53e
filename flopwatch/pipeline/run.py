"""The findings of one pass through the pipeline, and their record."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Literal

from .. import cache
from ..judge.side import Side
from ..schema import BASE_CONFIG, RECORD_FORMAT, UNSOUND_MARKS, Machine, Record, Result
from ..store import asv_view
from ..store.disk import safe_name
from ..store.folder import Store, new_record_id
from ..store.order import triton_order
from ..suite import built_in_suite
from .builds import Build
from .machine import revision_of
from .results import Finding
from .timed import Earlier

# A series' last run is looked for among this many of the machine's records.
RECENT_RECORDS = 200

SeriesKey = tuple[str, str, str]


@dataclass
class Run:
    machine: Machine
    builds: Sequence[Build]
    # One for each build.
    findings: Sequence[Finding]
    source: Literal["flopwatch", "asv"] = "flopwatch"
    time: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def results(self) -> list[Result]:
        return [finding.result for finding in self.findings]

    @cached_property
    def record(self) -> Record:
        suite = self.builds[-1].suite if self.builds else built_in_suite()
        return Record(
            format=RECORD_FORMAT,
            id=new_record_id(self.time),
            time=self.time,
            machine=self.machine,
            tritons=tuple({build.triton.name: build.triton for build in self.builds}.values()),
            configs={b.config.name: b.config.describe() for b in self.builds if b.config.name != BASE_CONFIG},
            suite=None if suite == built_in_suite() else _relative(suite),
            suite_revision=revision_of(suite),
            source=self.source,
            results=tuple(self.results),
        )

    @cached_property
    def sides(self) -> list[Side]:
        return [Side(f.result, self.record.id, self.machine, f.samples, _loop(f.result)) for f in self.findings]

    def save(self, store: Store) -> Path:
        samples = [each for f in self.findings for each in (f.samples, *f.shared_samples) if each]
        path = store.add(self.record, samples, {side.loop for side in self.sides if side.loop})
        asv_view.refresh(store)
        return path


def last_runs(store: Store, machine: Machine, builds: Sequence[Build]) -> list[Earlier | None]:
    """For each build, the machine's last sound timing of its series; of several in one record, the newest Triton's."""
    keys = [build.series for build in builds]
    missing = {key for key, build in zip(keys, builds, strict=True) if build.artifact.problem}
    found: dict[SeriesKey, Earlier] = {}
    paths = (path for path in reversed(store.record_files()) if path.parent.name == safe_name(machine.name))
    for record in filter(None, map(store.read_or_warn, islice(paths, RECENT_RECORDS))):
        ranks = {triton.name: rank for rank, triton in enumerate(sorted(record.tritons, key=triton_order))}
        for result in sorted(record.results, key=lambda result: ranks.get(result.triton, -1)):
            key = (result.case, result.target, result.config)
            if key in missing and result.timing and UNSOUND_MARKS.isdisjoint(result.marks):
                found[key] = Earlier(record.id, result)
        if not (missing := missing - found.keys()):
            break
    return [found.get(key) for key in keys]


def _loop(result: Result) -> str | None:
    try:
        return cache.get_blob(result.loop).decode() if result.loop else None
    except cache.MissingBlob:
        return None


def _relative(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
