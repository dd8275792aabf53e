"""Which two points of a history stand for a case under two Tritons, configurations or runners."""

from collections import defaultdict
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from .catalogue import Scope

# A release may have run every night for years. Of a series' runs under one Triton, only the latest can be paired.
RECENT_RUNS = 6


class Pick(NamedTuple):
    """One side. Without a runner or a configuration, each is held against itself."""

    commit: str
    machine: str = ""
    config: str = ""


class PairedPoint(NamedTuple):
    row: int
    series: str
    case: str
    target: str
    machine: str
    config: str
    file: str
    status: str
    code_hash: str
    last_run_hash: str
    value: float
    predicted_cycles: float


class PointPair(NamedTuple):
    # At most one of them is absent.
    old: PairedPoint | None
    new: PairedPoint | None

    @property
    def point(self) -> PairedPoint:
        return next(point for point in (self.new, self.old) if point)

    @property
    def place(self) -> tuple[str, str]:
        """Its target and its runner."""
        return self.point.target, self.point.machine

    @property
    def is_other_code(self) -> bool:
        return bool(self.old and self.new and self.new.code_hash not in ("", self.old.code_hash))


def matched(scope: Scope, old: Pick, new: Pick) -> list[PointPair]:
    """A pair for each case and target, and for each runner and configuration unless the sides name theirs."""
    points, rows = scope.history.points, [_rows(scope, pick) for pick in (old, new)]
    files = points["file"].cat.codes.to_numpy()
    sides: dict[tuple[str, ...], tuple[list[PairedPoint], list[PairedPoint]]] = defaultdict(lambda: ([], []))
    for at, (own, other) in enumerate((rows, rows[::-1])):
        wanted = np.union1d(_recent(points, own), _recent(points, own[np.isin(files[own], files[other])]))
        columns = (points[name].array.take(wanted).tolist() for name in PairedPoint._fields[1:])
        for point in map(PairedPoint, wanted.tolist(), *columns):
            key = point.case, point.target, "" if old.machine else point.machine, "" if old.config else point.config
            sides[key][at].append(point)
    return [_best_pair(olds, news, scope.history.has_records) for olds, news in sides.values()]


def usual_old(scope: Scope, commits: list[str], new: str) -> str | None:
    """Of the earlier commits that ran some of its series: the last release, as projects pin those, or else the last."""
    points, tritons = scope.history.points, scope.history.tritons
    codes, rows = points["commit"].cat.codes.to_numpy(), _rows(scope, Pick(new))
    has_run = np.zeros(len(points["commit"].cat.categories), bool)
    for series in set(points["series"].array.take(rows).tolist()):
        has_run[codes[scope.history.spans[series]]] = True
    shared = set(points["commit"].cat.categories[has_run].tolist())
    earlier = [name for name in commits[: commits.index(new)] if name in shared]
    releases = [name for name in earlier if name in tritons and tritons[name].kind == "release"]
    return next(reversed(releases or earlier), None)


def _rows(scope: Scope, pick: Pick) -> np.ndarray:
    wanted = scope.shown
    for name, value in pick._asdict().items():
        if value or name == "commit":
            wanted = wanted & (scope.history.points[name] == value).to_numpy()
    return np.flatnonzero(wanted)


def _recent(points: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
    series = points["series"].cat.codes.to_numpy()[rows]
    return rows[np.append(series, [-1] * RECENT_RUNS)[RECENT_RUNS:] != series]


def _best_pair(olds: list[PairedPoint], news: list[PairedPoint], has_records: bool) -> PointPair:
    """Those that one run timed, or else that both have predictions. An earlier run never hides a later status."""
    if not (olds and news and has_records):
        return PointPair(olds[-1] if olds else None, news[-1] if news else None)

    def worth(pair: tuple[PairedPoint, PairedPoint]) -> tuple[object, ...]:
        old, new = pair
        is_timed, is_predicted = old.value > 0 and new.value > 0, old.predicted_cycles > 0 and new.predicted_cycles > 0
        is_together = old.file == new.file or "" != old.code_hash == new.last_run_hash
        return is_timed and is_together, is_timed, is_predicted, is_together, new.row, old.row

    current = ([point for point in side if point.status == side[-1].status] for side in (olds, news))
    return PointPair(*max(product(*current), key=lambda pair: worth((pair[0], pair[1]))))
