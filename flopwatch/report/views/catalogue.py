"""What each series is, read from its name, and the filters over that."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.schema import BASE_CONFIG
from ...core.text import short
from ...history import History
from ...history.changes import Report, analyse
from ...history.changes.layout import Layout, layout_of
from ...store.triage import Triage

FACETS = ("target", "family", "dtype", "shape")
INPUT_BITS = {"fp16": 16, "bf16": 16, "fp8": 8, "bf8": 8, "mxfp8": 8, "fp6": 4, "mxfp6": 4, "mxfp4": 4}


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
    table = history.latest[["series", "case", "target", "config", "machine", "unit"]].astype(str).set_index("series")
    table[list(Parts._fields)] = pd.DataFrame(map(parts_of, table["case"]), table.index, list(Parts._fields))
    timed = history.points["value"].notna().to_numpy()
    table["timed"] = [bool(timed[history.spans[name]].any()) for name in table.index]
    several = [name for name in ("target", "machine") if table.groupby("case")[name].nunique().max() > 1]
    if "machine" in several and table.groupby(["case", "target"])["machine"].nunique().max() == 1:
        several.remove("machine")
    named = table["config"].where(
        (table["config"] != BASE_CONFIG) & (history.has_records or table["config"].nunique() > 1), ""
    )
    extras = zip(*(table[name] for name in several), named, strict=True)
    table["label"] = [
        " \N{MIDDLE DOT} ".join(filter(None, (c, *rest))) for c, rest in zip(table["case"], extras, strict=True)
    ]
    return table


@dataclass(frozen=True)
class Scope:
    """A history as the filters leave it."""

    history: History
    whole_report: Report
    # The catalogue's rows that pass.
    series: pd.DataFrame
    layout: Layout
    since: date | None = None
    until: date | None = None

    def narrowed(self, facets: dict[str, list[str]], since: date | None, until: date | None) -> "Scope":
        passes = np.all([self.series[name].isin(values) | (not values) for name, values in facets.items()], axis=0)
        return replace(self, series=self.series[passes], since=since, until=until)

    @cached_property
    def shown(self) -> np.ndarray:
        """Which rows of the history pass."""
        points = self.history.points
        shown = points["series"].isin(self.series.index).to_numpy().copy()
        for day, edge, is_outside in ((self.since, time.min, np.less), (self.until, time.max, np.greater)):
            if day:
                shown &= ~is_outside(points["time"].to_numpy(), datetime.combine(day, edge, UTC).timestamp())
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
        return points.loc[wanted, list(columns)]

    def values(self, column: str, **equal: str) -> list[str]:
        """Those that occur; of commits, oldest first."""
        found = set(self.points(column, **equal)[column].unique())
        return [c for c in self.history.commits if c in found] if column == "commit" else sorted(found)

    def label(self, series: str) -> str:
        return self.series["label"].get(series, series)


def whole_scope(history: History, triage: Triage, floor: float, series: pd.DataFrame | None = None) -> Scope:
    """`series` is the history's catalogue, if it was kept."""
    series = catalogue(history) if series is None else series
    return Scope(history, analyse(history, triage, floor), series, layout_of(history))


def with_versions(points: pd.DataFrame) -> pd.DataFrame:
    return points.assign(version=[short(commit) for commit in points["commit"]])
