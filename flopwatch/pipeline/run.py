"""The results of one pass through the pipeline, and their record."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Literal

from ..build.builds import Build
from ..core import cache
from ..core.schema import BASE_CONFIG, RECORD_FORMAT, UNSOUND_MARKS, Machine, Record, Result
from ..store.disk import safe_name
from ..store.folder import Store, new_record_id
from ..store.side import Side
from ..suites.finding import built_in_suite, joined_suite
from ..tritons.order import triton_order
from .machine import revision_of
from .results import SampledResult
from .timing_plan import LastRun

# A series' last run is looked for among this many of the machine's records.
RECENT_RECORDS = 200

SeriesKey = tuple[str, str, str]


@dataclass
class Run:
    machine: Machine
    builds: Sequence[Build]
    # One for each build.
    sampled: Sequence[SampledResult]
    source: Literal["flopwatch", "asv"] = "flopwatch"
    time: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def results(self) -> list[Result]:
        return [each.result for each in self.sampled]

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
            suite=None if suite == built_in_suite() else joined_suite(_relative(suite), self.builds[-1].case.arguments),
            suite_revision=revision_of(suite),
            source=self.source,
            results=tuple(self.results),
        )

    @cached_property
    def sides(self) -> list[Side]:
        return [Side(f.result, self.record.id, self.machine, f.samples, _loop(f.result)) for f in self.sampled]

    def save(self, store: Store) -> Path:
        samples = [each for f in self.sampled for each in (f.samples, *f.shared_samples) if each]
        return store.add(self.record, samples, {side.loop for side in self.sides if side.loop})


def find_last_runs(store: Store, machine: Machine, builds: Sequence[Build]) -> list[LastRun | None]:
    """For each build, the machine's last sound timing of its series; of several in one record, the newest Triton's."""
    keys = [build.series for build in builds]
    missing = {key for key, build in zip(keys, builds, strict=True) if build.artifact.problem}
    found: dict[SeriesKey, LastRun] = {}
    paths = (path for path in reversed(store.record_files()) if path.parent.name == safe_name(machine.name))
    for record in filter(None, map(store.read_or_warn, islice(paths, RECENT_RECORDS))):
        ranks = {triton.name: rank for rank, triton in enumerate(sorted(record.tritons, key=triton_order))}
        for result in sorted(record.results, key=lambda result: ranks.get(result.triton, -1)):
            key = (result.case, result.target, result.config)
            if key in missing and result.timing and UNSOUND_MARKS.isdisjoint(result.marks):
                found[key] = LastRun(record.id, result)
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
