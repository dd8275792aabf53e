"""The table of points that change detection and the dashboard read."""

import mmap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.metrics import kept_in
from ..core.schema import Machine, Record, Result, TritonInfo
from ..store.folder import Store
from ..store.side import Side, sides

# The binaries that a point was timed against.
EDGES = ("last_run", "older_triton")
# The change by the deciding figure, with its interval; both figures; and whether the sustained one should decide.
EDGE_PARTS = ("change", "low", "high", "paired", "sustained", "is_capped")
TEXT_COLUMNS = (
    *("series", "case", "target", "config", "machine", "unit", "file", "commit", "status", "reason", "checked"),
    *("marks", "throttling", "source_hash", "revision", "code_hash", "tuned", "last_run_hash", "older_triton_hash"),
    # The version of the cycle model that made the point's prediction.
    "model",
    # What its Triton was to the nightly that ran it.
    "role",
)
# `value` is seconds, or another project's own unit; lower is better. `low` and `high` bound it.
NUMBER_COLUMNS = (
    *("time", "value", "low", "high", "paired", "baseline", "against_baseline"),
    *("flops", "bytes_moved", "tensor_bytes", "floor", "native", "block_seconds", "replay_paired"),
    *(f"{edge}_{part}" for edge in EDGES for part in EDGE_PARTS),
    *(metric.name for place in ("timing", "signals", "predicted", "metrics") for metric in kept_in(place)),
)
EXACT_COLUMNS = ("time", "value", "paired", "flops")
PROFILE_COLUMNS = tuple(metric.name for metric in kept_in("profiles"))


@dataclass
class History:
    # A row for each result, by series, then commit order (`rank`), then time. Text is categorical, and "" if absent.
    # Choose columns before rows: one row of each series, in all columns, brings the whole table into memory.
    points: pd.DataFrame
    # Empty for other projects' data.
    tritons: dict[str, TritonInfo] = field(default_factory=dict)
    # Each machine as its last record describes it.
    machines: dict[str, Machine] = field(default_factory=dict)
    # What was skipped, and why.
    damaged: list[str] = field(default_factory=list)
    # Changes whenever a file that was read does.
    stamp: str = field(kw_only=True)
    # Of records, with the hashes and replays that other data lacks.
    has_records: bool = False
    # The series whose own figure is a rate or the like, where higher is better. Their `value` is its reciprocal.
    rates: frozenset[str] = frozenset()
    # The file that the points lie in, if they are read from disk as they are needed.
    mapping: mmap.mmap | None = field(default=None, repr=False)

    def release(self) -> None:
        """Gives back the memory of the points that were read so far. They can be read again."""
        if self.mapping:
            self.mapping.madvise(mmap.MADV_DONTNEED)

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Each series' rows."""
        codes, names = self.points["series"].cat.codes.to_numpy(), self.points["series"].cat.categories
        starts = [*np.searchsorted(codes, np.arange(len(names), dtype=codes.dtype)).tolist(), len(codes)]
        return {name: slice(*ends) for name, ends in zip(names, pairwise(starts), strict=True) if ends[0] < ends[1]}

    @cached_property
    def commits(self) -> list[str]:
        """Oldest first."""
        firsts = self.points["commit"].drop_duplicates()
        return firsts.iloc[np.argsort(self.points["rank"].to_numpy()[firsts.index], kind="stable")].tolist()

    @cached_property
    def latest(self) -> pd.DataFrame:
        """The last point of each series."""
        return self.points.iloc[[span.stop - 1 for span in self.spans.values()]]

    def side(self, row: int) -> Side | None:
        return self.sides([row]).get(row)

    def sides(self, rows: Sequence[int]) -> dict[int, Side]:
        """All that their records know about these points, with samples and hot loops. Each record is read once."""
        found: dict[int, Side] = {}
        for store, record, results in self._stored(rows):
            made = sides(record, store.samples(record.id), cache(store.loop), results.values())
            found.update(zip(results, made, strict=True))
        return found

    def results(self, rows: Sequence[int]) -> dict[int, Result]:
        """Several times quicker than `sides`."""
        return {row: result for _, _, results in self._stored(rows) for row, result in results.items()}

    def _stored(self, rows: Sequence[int]) -> Iterator[tuple[Store, Record, dict[int, Result]]]:
        chosen = self.points[["file", "case", "target", "commit", "config"]].iloc[list(rows) * self.has_records]
        for file, points in chosen.groupby("file", observed=True):
            store = Store(Path(str(file)).parents[2])
            if record := store.read_or_warn(Path(str(file))):
                wanted = {tuple(key): row for row, _, *key in points.itertuples(name=None)}
                names = {each.name: self._first_names.get(each.id) for each in record.tritons if each.kind == "local"}
                keyed = {(r.case, r.target, names.get(r.triton) or r.triton, r.config): r for r in record.results}
                yield store, record, {row: keyed[key] for key, row in wanted.items() if key in keyed}

    @cached_property
    def _first_names(self) -> dict[str, str]:
        """A later record may know a local build by another name than the history does."""
        return {each.id: name for name, each in self.tritons.items() if each.kind == "local" and each.id}


def frame(columns: Mapping[str, Any]) -> pd.DataFrame:
    """The table, from the columns that a source has. `rank` is one of them."""
    table = completed({name: pd.Categorical(v) if name in TEXT_COLUMNS else v for name, v in columns.items()})
    order = row_order(table["series"].array, table["rank"], table["time"])
    return completed({name: table[name].values[order] for name in table.columns.intersection(list(columns))})


def row_order(series: pd.Categorical, rank: Any, time: Any) -> np.ndarray:
    return np.lexsort((time, rank, series.codes))


def completed(columns: Mapping[str, Any]) -> pd.DataFrame:
    """The full set of columns, of rows that are in order. None is copied, and an empty one takes no memory."""
    rank = np.asarray(columns["rank"], np.int64)
    blank = pd.Categorical.from_codes(np.broadcast_to(np.int8(0), len(rank)), pd.Index([""], dtype="str"))
    empty = dict.fromkeys(TEXT_COLUMNS, blank) | {
        name: np.broadcast_to(np.array(np.nan, np.float64 if name in EXACT_COLUMNS else np.float32), len(rank))
        for name in NUMBER_COLUMNS + PROFILE_COLUMNS
    }
    return pd.DataFrame({name: columns.get(name, each) for name, each in empty.items()} | {"rank": rank}, copy=False)
