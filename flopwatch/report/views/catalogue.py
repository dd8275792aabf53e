"""What each series is, read from its name, and the filters over that."""

import re
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from ...core.schema import BASE_CONFIG
from ...core.text import short
from ...history import History
from ...history.changes import Report, analyse
from ...history.changes.layout import LineLayout, layout_of
from ...store.triage import Triage
from .cards import card_name

FACETS = ("target", "family", "dtype", "shape")
INPUT_BITS = {"fp16": 16, "bf16": 16, "fp8": 8, "bf8": 8, "mxfp8": 8, "fp6": 4, "mxfp6": 4, "mxfp4": 4}
KEPT_SCOPES, KEPT_VALUES = 8, 256

T = TypeVar("T")


class Parts(NamedTuple):
    family: str
    kernel: str
    dtype: str
    shape: str


def parts_of(case: str) -> Parts:
    """A name is `kernel/dtype/shape`, where the kernel is a path. Other names are a kernel and no more."""
    words = case.split("/")
    if len(words) < 3 or "(" in case:
        return Parts(re.split(r"[/.(]", case)[0], case, "", "")
    return Parts("/".join(words[: 2 if len(words) > 4 else 1]), "/".join(words[:-2]), *words[-2:])


def catalogue(history: History) -> pd.DataFrame:
    """A row for each series, by its name, with a label that leaves out what all have in common."""
    if history.points.empty:
        return pd.DataFrame(columns=["label"])
    named_by = history.points[["series", "case", "target", "config", "machine", "unit"]]
    table = named_by.iloc[[span.stop - 1 for span in history.spans.values()]].astype(str).set_index("series")
    table[list(Parts._fields)] = pd.DataFrame(map(parts_of, table["case"]), table.index, list(Parts._fields))
    timed = history.points["value"].notna().to_numpy()
    table["timed"] = [bool(timed[history.spans[name]].any()) for name in table.index]
    table["card"] = [card_name(history, *place) for place in zip(table["target"], table["machine"], strict=True)]
    several = [name for name in ("card", "machine") if table[name].nunique() > 1]
    if "machine" in several and table.groupby(["case", "card"])["machine"].nunique().max() == 1:
        several.remove("machine")
    named = table["config"].where(
        (table["config"] != BASE_CONFIG) & (history.has_records or table["config"].nunique() > 1), ""
    )
    places = [", ".join(filter(None, place)) for place in table[several].to_numpy()]
    table["label"] = [
        case + f" on {place}" * bool(place) + f" with {config}" * bool(config)
        for case, place, config in zip(table["case"], places, named, strict=True)
    ]
    return table


@dataclass(frozen=True)
class Scope:
    """A history as the filters leave it."""

    history: History
    whole_report: Report
    # The catalogue's rows that pass.
    series: pd.DataFrame
    layout: LineLayout
    # The least change that counts.
    floor: float
    since: date | None = None
    until: date | None = None
    # A scope is shared by every visit until a record or a decision arrives, so what it has worked out is kept.
    _values: dict[object, list[str]] = field(default_factory=dict, init=False, repr=False)
    _narrowed: dict[object, "Scope"] = field(default_factory=dict, init=False, repr=False)

    def narrowed(self, facets: dict[str, list[str]], since: date | None, until: date | None) -> "Scope":
        chosen = tuple((name, tuple(values)) for name, values in facets.items() if values)
        if not chosen and (since, until) == (self.since, self.until):
            return self
        if (scope := self._narrowed.get(key := (chosen, since, until))) is None:
            series = self.series
            for name, values in chosen:
                series = series[series[name].isin(values)]
            scope = _kept(self._narrowed, key, replace(self, series=series, since=since, until=until), KEPT_SCOPES)
        return scope

    @cached_property
    def shown(self) -> np.ndarray:
        """Which rows of the history pass."""
        points, spans = self.history.points, self.history.spans
        shown = np.zeros(len(points), bool)
        for name in self.series.index:
            shown[spans[name]] = True
        for day, edge, is_outside in ((self.since, time.min, np.less), (self.until, time.max, np.greater)):
            if day:
                shown &= ~is_outside(points["time"].to_numpy(), datetime.combine(day, edge, UTC).timestamp())
        shown.flags.writeable = False
        return shown

    @cached_property
    def report(self) -> Report:
        changes, notices = self.whole_report.changes, self.whole_report.notices
        return Report([c for c in changes if self.shown[c.rows[1]]], [n for n in notices if self.shown[n.rows[1]]])

    @cached_property
    def now(self) -> pd.Series:
        """For each series that passes, by its name, the last row of its followed line, whatever the dates."""
        return pd.Series(map(self.layout.now, self.series.index), self.series.index, np.int64)

    def followed(self, series: str) -> np.ndarray:
        """The history's rows on the line that is followed, in order, whatever the dates."""
        return self.layout.followed(series)

    def points(self, *columns: str, **equal: str) -> pd.DataFrame:
        """These columns of the points that pass and have the values given. The index is the row in the history."""
        points, wanted = self.history.points, self.shown
        for name, value in equal.items():
            wanted = wanted & (points[name] == value).to_numpy()
        return points[list(columns)] if wanted.all() else points[list(columns)].take(np.flatnonzero(wanted))

    def values(self, column: str, **equal: str) -> list[str]:
        """Those that occur; of commits, oldest first."""
        if (values := self._values.get(key := (column, *equal.items()))) is None:
            found = set(self.points(column, **equal)[column].unique().tolist())
            values = [c for c in self.history.commits if c in found] if column == "commit" else sorted(found)
            _kept(self._values, key, values, KEPT_VALUES)
        return list(values)

    def label(self, series: str) -> str:
        return self.series["label"].get(series, series)


def _kept(store: dict[object, T], key: object, value: T, most: int) -> T:
    if len(store) >= most:
        store.clear()
    store[key] = value
    return value


def whole_scope(history: History, triage: Triage, floor: float) -> Scope:
    return Scope(history, analyse(history, triage, floor), catalogue(history), layout_of(history), floor)


def as_dates(seconds: pd.Series) -> pd.Series:
    return pd.to_datetime(seconds, unit="s").dt.strftime("%Y-%m-%d %H:%M")


def with_versions(points: pd.DataFrame) -> pd.DataFrame:
    return points.assign(version=[short(commit) for commit in points["commit"]])
