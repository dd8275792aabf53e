"""The results of one pass through the pipeline, and their record."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from ..build.builds import Build
from ..core import cache
from ..core.schema import BASE_CONFIG, RECORD_FORMAT, UNSOUND_MARKS, Machine, Record, Result, Samples, TritonInfo
from ..predict import Forecast
from ..store.disk import safe_name
from ..store.folder import Store, new_record_id
from ..store.side import Side
from ..suites.finding import built_in_suite, joined_suite
from ..tritons.order import is_placed, line_of, public_version, triton_order
from .machine import revision_of
from .predicted import with_prediction
from .results import SampledResult, tuned_as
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
    # By the index of its build, each forecast that covers all autotune configurations.
    forecasts: Mapping[int, Forecast] = field(default_factory=dict)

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
        return [self._side(each.result, each.samples) for each in self.sampled]

    def side_tuned_as(self, index: int, label: str | None) -> Side:
        """A side in other autotune configurations, untimed. It stays as it is if it has none of that label."""
        side, artifact = self.sides[index], self.builds[index].artifact
        if label == side.result.tuned or not (picks := artifact.picks(label)):
            return side
        result = tuned_as(replace(side.result, timing=None, predicted=None), artifact, picks)
        forecast = self.forecasts.get(index)
        return self._side(with_prediction(result, forecast, picks) if forecast else result)

    def save(self, store: Store) -> Path:
        samples = [each for f in self.sampled for each in (f.samples, *f.shared_samples) if each]
        texts = {text for side in self.sides for text in (side.loop, side.body, _text(side.result.listing)) if text}
        return store.add(self.record, samples, texts)

    def _side(self, result: Result, samples: Samples | None = None) -> Side:
        return Side(result, self.record.id, self.machine, samples, _text(result.loop), body=_text(result.body))


def find_last_runs(store: Store, machine: Machine, builds: Sequence[Build]) -> list[LastRun | None]:
    """For each build, the machine's last sound timing of its series on the way to this run's newest Triton.

    So a release or a trial that was run in between is passed over. If there is none such, any last one does.
    """
    missing = {build.series for build in builds if build.artifact.problem}
    newest = max((build.triton for build in builds), key=_standing, default=None)
    found: dict[SeriesKey, tuple[bool, LastRun]] = {}
    for record in recent_records(store, machine):
        tritons = {triton.name: triton for triton in sorted(record.tritons, key=_standing)}
        ranks = {name: rank for rank, name in enumerate(tritons)}
        leading = {name for name, triton in tritons.items() if newest and _leads(triton, newest)}
        for result in sorted(record.results, key=lambda result: -ranks.get(result.triton, -1)):
            key, leads = (result.case, result.target, result.config), result.triton in leading
            if key in missing and result.timing and UNSOUND_MARKS.isdisjoint(result.marks):
                found[key] = (leads, LastRun(record.id, result)) if leads or key not in found else found[key]
                missing -= {key} if leads else set()
        if not missing:
            break
    return [found[build.series][1] if build.series in found else None for build in builds]


def recent_records(store: Store, machine: Machine) -> Iterator[Record]:
    """The newest first."""
    paths = (path for path in reversed(store.record_files()) if path.parent.name == safe_name(machine.name))
    return filter(None, map(store.read_or_warn, islice(paths, RECENT_RECORDS)))


def _standing(triton: TritonInfo) -> tuple[object, ...]:
    return triton.role == "head", triton.role != "beside", triton_order(triton)


def _leads(old: TritonInfo, new: TritonInfo) -> bool:
    """Builds with no exact place may sort either way, so their versions decide."""
    if old.role == "beside" or line_of(old) != line_of(new):
        return False
    if is_placed(old) and is_placed(new):
        return triton_order(old) <= triton_order(new)
    return public_version(old.version) <= public_version(new.version)


def _text(blob: str | None) -> str | None:
    try:
        return cache.get_blob(blob).decode() if blob else None
    except cache.MissingBlob:
        return None


def _relative(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
