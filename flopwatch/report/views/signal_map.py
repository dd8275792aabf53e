"""One signal of the machine code, for every case of a target under the latest Tritons."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from ...core.metrics import METRICS, Metric, kept_in
from ...core.schema import BASE_CONFIG
from .cards import card_name
from .catalogue import Scope, with_versions
from .effects import BROKEN
from .model_errors import ERROR_TITLE, model_errors

OF_BUILDS = {metric.name: metric.title for metric in kept_in("signals", "predicted", "metrics")}
# These are often 0, so a step counts by its difference and not by its ratio.
COUNTED_FROM_ZERO = ("spills", "loop_spill_ops", "body_spill_ops", "loop_full_waits", "body_full_waits")
# The darkest shade is the map's largest step for the worse, but no less than this count or this share.
DARKEST_COUNT, DARKEST_SHARE = 16, 0.2
# A smaller share is no step: compile times scatter, and the model is not that exact.
LEAST_SHARE = 0.05
LATEST_COMMITS = 16


class MapCell(NamedTuple):
    commit: str
    status: str
    value: float
    # The last Triton before it that has a value to hold it against, and how much worse it is than there.
    before: str | None
    step: float


class MapRow(NamedTuple):
    series: str
    label: str
    # By commit, oldest first.
    cells: dict[str, MapCell]
    # How much worse its last value is than the best before it, and the cell of that best.
    regress: float
    best: MapCell | None

    @property
    def last(self) -> MapCell:
        return next(reversed(self.cells.values()))


class SignalMap(NamedTuple):
    metric: Metric
    commits: list[str]
    # Those that are broken or worse than they were come first, and those that never moved last.
    rows: list[MapRow]
    darkest: float


def signal_map(scope: Scope, target: str, signal: str) -> SignalMap:
    metric, cells = METRICS[signal], _recent_cells(scope, "model", signal, target=target)
    by_series, labels = defaultdict(list), series_labels(scope, target)
    ordered = cells.sort_values("rank", kind="stable")
    for series, *point in zip(
        *(ordered[c].tolist() for c in ("series", "commit", "status", "model", signal)), strict=True
    ):
        by_series[series].append(point)
    rows = [
        _row(metric, series, labels[series], points)
        for series, points in by_series.items()
        if any(status in BROKEN or not math.isnan(value) for _, status, _, value in points)
    ]
    largest = max((cell.step for row in rows for cell in row.cells.values()), default=0)
    darkest = max(largest, DARKEST_COUNT if signal in COUNTED_FROM_ZERO else DARKEST_SHARE)
    return SignalMap(metric, ordered["commit"].unique().tolist(), sorted(rows, key=_standing), darkest)


def _row(metric: Metric, series: str, label: str, points: Sequence[Sequence[Any]]) -> MapRow:
    cells, known, last_model = {}, list[MapCell](), None
    for commit, status, model, value in points:
        if not math.isnan(value) and metric.kept_in == "predicted" and model != last_model:
            # Only predictions of one version of the model can be compared.
            known, last_model = [], model
        step = _worsening(metric, known[-1].value, value) if known and not math.isnan(value) else 0
        cells[commit] = MapCell(commit, status, value, known[-1].commit if known else None, step)
        known += [cells[commit]] * (not math.isnan(value))
    best = max(known[-2::-1], key=lambda cell: _worsening(metric, cell.value, known[-1].value), default=None)
    return MapRow(series, label, cells, max(_worsening(metric, best.value, known[-1].value), 0) if best else 0, best)


def _worsening(metric: Metric, old: float, new: float) -> float:
    difference = new - old if metric.better == "lower" else old - new
    if metric.name in COUNTED_FROM_ZERO or not difference:
        return difference
    share = difference / abs(old) if old else math.copysign(1, difference)
    return share if abs(share) >= LEAST_SHARE else 0


def _standing(row: MapRow) -> tuple[object, ...]:
    steps = [cell.step for cell in row.cells.values()]
    return row.last.status not in BROKEN, -row.regress, -max(steps), min(steps), row.series


def series_labels(scope: Scope, target: str) -> dict[str, str]:
    """They name the card, or else the runner, only if several have that target."""
    series = scope.series[scope.series["target"] == target]
    cards = {runner: card_name(scope.history, target, runner) for runner in set(series["machine"])}
    places = cards if len(set(cards.values())) == len(cards) else {runner: runner for runner in cards}
    named = zip(series.index, series["case"], series["config"], series["machine"], strict=True)
    return {
        name: case + f" with {config}" * (config != BASE_CONFIG) + f" on {places[runner]}" * (len(cards) > 1)
        for name, case, config, runner in named
    }


def signal_table(scope: Scope, target: str) -> pd.DataFrame:
    cells = _recent_cells(scope, "checked", *OF_BUILDS, target=target)
    cells = cells[cells["status"].ne("unsupported").groupby(cells["series"]).transform("any")]
    titles = {"label": "Case", "version": "Triton", "status": "Status", "checked": "Checked"} | OF_BUILDS
    scaled = {column: cells[column] * METRICS[column].scale for column in OF_BUILDS}
    table = cells.assign(**scaled)[list(titles)].astype({"checked": str}).rename(columns=titles)
    return table.assign(**{ERROR_TITLE: 100 * model_errors(scope.history, cells.index)})


def _recent_cells(scope: Scope, *columns: str, **equal: str) -> pd.DataFrame:
    """The last point of each series at each of the latest commits."""
    commits = scope.values("commit", **equal)[-LATEST_COMMITS:]
    points = scope.points("series", "commit", "rank", "status", *columns, **equal)
    points = points[points["commit"].isin(commits)].drop_duplicates(["series", "commit"], keep="last")
    points = points.astype(dict.fromkeys(("series", "commit", "status"), str))
    order = {commit: place for place, commit in enumerate(commits)}
    return with_versions(points).assign(
        label=points["series"].map(scope.series["label"]), rank=points["commit"].map(order)
    )
