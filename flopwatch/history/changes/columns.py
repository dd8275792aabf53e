"""A history's table as plain arrays, which are many times faster to index."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...core.schema import UNSOUND_MARKS
from .. import History
from ..table import EDGES
from .model import Notice


@dataclass(slots=True)
class _Recoded:
    """A column's codes by another numbering. Only the rows that are asked for are translated."""

    codes: np.ndarray
    numbering: np.ndarray

    def __getitem__(self, rows: Any) -> Any:
        return self.numbering[self.codes[rows]]


class Columns:
    """Text is by its code; -1 stands for none."""

    def __init__(self, history: History) -> None:
        self.has_records = history.has_records
        self.arrays: dict[str, Any] = {}
        self.texts: dict[str, Any] = {}
        for name, column in history.points.items():
            if isinstance(column.dtype, pd.CategoricalDtype):
                own = column.cat.categories
                # The three columns of hashes share their codes, so that one can be compared with another.
                is_shared = name in (f"{edge}_hash" for edge in EDGES)
                self.texts[name] = names = history.points["code_hash"].cat.categories if is_shared else own
                numbering = np.where(own == "", -1, names.get_indexer(own) if is_shared else np.arange(len(own)))
                self.arrays[name] = _Recoded(column.array.codes, numbering.astype(np.int32))
            else:
                self.arrays[name] = column.to_numpy()
        marked = [not UNSOUND_MARKS.isdisjoint(marks.split()) for marks in self.texts["marks"]]
        self.is_sound = (self.arrays["value"] > 0) & ~np.array([*marked, False])[self.arrays["marks"][:]]
        self.is_ok = self.holds("status", "ok")

    @cached_property
    def points_after(self) -> np.ndarray:
        """For each commit, the median number of later points in the series that have it."""
        series, commits = (pd.Series(self.arrays[name][:]) for name in ("series", "commit"))
        later = series.groupby(series).cumcount(ascending=False)
        return later.groupby(commits).median().reindex(range(len(self.texts["commit"]))).to_numpy()

    def text(self, name: str, row: int) -> str:
        code = self.arrays[name][row]
        return self.texts[name][code] if code >= 0 else ""

    def holds(self, name: str, text: str) -> np.ndarray:
        """For each row, whether the column holds this text."""
        return self.arrays[name][:] == (self.texts[name].get_loc(text) if text in self.texts[name] else -2)

    def notice(self, kind: Any, rows: tuple[int | None, int], text: str) -> Notice:
        series, at, case = (self.text(name, rows[1]) for name in ("series", "commit", "case"))
        return Notice(series=series, kind=kind, at=at, text=text, case=case, rows=rows)
