"""The sound points of one series as a line through time, with what the records know about each step along it."""

import math
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...core.schema import UNSOUND_MARKS
from ...measure.stats import Estimate
from .. import History
from ..table import EDGES
from .model import Cause


class Columns:
    """The table as plain arrays, which are many times faster to index. Text is by its code; -1 stands for none."""

    def __init__(self, history: History) -> None:
        self.has_records = history.has_records
        self.arrays: dict[str, Any] = {}
        self.texts: dict[str, Any] = {}
        for name, column in history.points.items():
            if isinstance(column.dtype, pd.CategoricalDtype):
                # The three columns of hashes share their codes, so that one can be compared with another.
                shared = name in (f"{edge}_hash" for edge in EDGES)
                names = (history.points["code_hash"] if shared else column).cat.categories
                recoded = np.where(column.cat.categories == "", -1, names.get_indexer(column.cat.categories))
                self.arrays[name], self.texts[name] = recoded.astype(np.int32)[column.cat.codes], names
            else:
                self.arrays[name] = column.to_numpy()
        marked = [not UNSOUND_MARKS.isdisjoint(marks.split()) for marks in self.texts["marks"]]
        self.is_sound = (self.arrays["value"] > 0) & ~np.array([*marked, False])[self.arrays["marks"]]

    @cached_property
    def points_after(self) -> np.ndarray:
        """For each commit, the median number of later points in the series that have it."""
        series, commits = (pd.Series(self.arrays[name]) for name in ("series", "commit"))
        later = series.groupby(series).cumcount(ascending=False)
        return later.groupby(commits).median().reindex(range(len(self.texts["commit"]))).to_numpy()

    def text(self, name: str, row: int) -> str:
        code = self.arrays[name][row]
        return self.texts[name][code] if code >= 0 else ""

    def in_order(self, rows: np.ndarray) -> np.ndarray:
        """By Triton's order within each version of the kernel. An edited kernel goes on from the newest Triton."""
        time, source, rank = (self.arrays[name][rows] for name in ("time", "source_hash", "rank"))
        if not self.has_records or len(rows) < 2 or (np.diff(time) > 0).all() or len(np.unique(source)) == 1:
            return rows
        versions: list[list[int]] = []
        known: set[int] = set()
        by_time = np.argsort(time, kind="stable")
        for run in np.split(by_time, np.flatnonzero(np.diff(time[by_time])) + 1):
            # Source may differ from Triton to Triton within a run, and a run of other Tritons may share none.
            if not versions or (known.isdisjoint(source[run].tolist()) and rank[run].max() >= rank[versions[-1]].max()):
                versions.append([])
                known = set()
            versions[-1] += run.tolist()
            known |= set(source[run].tolist())
        line: list[int] = []
        for version in versions:
            line += [at for at in sorted(version) if not line or rank[at] >= rank[line[-1]]]
        return rows[line]


class Points:
    def __init__(self, columns: Columns, span: slice) -> None:
        self._columns = columns
        self._all_rows = span.start + np.flatnonzero(columns.is_sound[span])
        self.rows = columns.in_order(self._all_rows)
        self.has_hashes = columns.has_records
        self.log_values = np.log(self["value"])

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> np.ndarray:
        return self._columns.arrays[name][self.rows]

    def text(self, name: str, at: int) -> str:
        return self._columns.text(name, self.rows[at])

    @cached_property
    def log_baselines(self) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.log(self["baseline"])

    def breaks(self) -> list[int]:
        """Where the series measures something else: a new version of an asv benchmark, or other work."""
        what = np.nan_to_num(self["flops"]) if self.has_hashes else self["source_hash"]
        return [
            at
            for at in (np.flatnonzero(np.diff(what)) + 1).tolist()
            if self.has_hashes or what[at - 1 : at + 1].min() >= 0
        ]

    def edge(self, at: int) -> Estimate | None:
        """The paired ratio of this point's code to that of the point before, from any run that timed both."""
        old, new = self._identity[at - 1 : at + 1].tolist()
        if (found := self._edges.get((old, new))) is not None:
            change, low, high = found
            return Estimate(change, (low, high))
        if (found := self._edges.get((new, old))) is not None and min(found) > -1:
            change, high, low = (1 / (1 + value) - 1 for value in found)
            return Estimate(change, (low, high))
        # A native launcher has no hash, but its neighbour in the same run is known.
        change, low, high = (float(self[f"older_triton_{part}"][at]) for part in ("change", "low", "high"))
        same_run = self["time"][at - 1] == self["time"][at]
        return Estimate(change, (low, high)) if same_run and change > -1 else None

    def who_changed(self, before: int, after: int) -> Cause:
        old, new = self.rows[before], self.rows[after]
        arrays, revision = self._columns.arrays, self._columns.text("revision", new)
        differs = {
            name: arrays[name][old] != arrays[name][new] for name in ("commit", "source_hash", "time", "revision")
        }
        same_suite = not differs["time"] or (revision and not revision.endswith("+") and not differs["revision"])
        if not differs["commit"]:
            return "kernel"
        return "kernel and compiler" if differs["source_hash"] and not same_suite else "compiler"

    def replay_followed(self, at: int, size: float) -> bool:
        """Whether the last run's binaries, replayed at this point, had moved by half as much themselves."""
        then, now = self["paired"][at - 1], self["last_run_paired"][at]
        return bool(
            self["last_run_hash"][at] == self["code_hash"][at - 1]
            and now > 0
            and then > 0
            and math.log(now / then) / size > 0.5
        )

    @cached_property
    def _identity(self) -> np.ndarray:
        """The code's hash. Without one, a negative number that stands for the source and the Triton."""
        hashes = self["code_hash"].astype(np.int64)
        return np.where(hashes >= 0, hashes, -2 - ((self["source_hash"].astype(np.int64) + 1 << 24) + self["commit"]))

    @cached_property
    def code_changes(self) -> list[int]:
        return (np.flatnonzero(np.diff(self._identity)) + 1).tolist() if self.has_hashes else []

    @cached_property
    def _edges(self) -> dict[tuple[int, int], list[float]]:
        arrays, found = self._columns.arrays, dict[tuple[int, int], list[float]]()
        for edge in EDGES:
            old, new = arrays[f"{edge}_hash"][self._all_rows], arrays["code_hash"][self._all_rows]
            keep = (old >= 0) & (old != new) & (arrays[f"{edge}_change"][self._all_rows] > -1)
            values = np.stack([arrays[f"{edge}_{part}"][self._all_rows[keep]] for part in ("change", "low", "high")], 1)
            found.update(zip(zip(old[keep].tolist(), new[keep].tolist(), strict=True), values.tolist(), strict=True))
        return found
