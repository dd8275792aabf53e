"""The sound points of one line of a series, with what the records know about each step along it."""

import math
from functools import cached_property

import numpy as np

from ..table import EDGE_PARTS, EDGES
from .columns import Columns
from .edge import Edge
from .model import Cause

# The points on each side of a step from which a baseline's level is read.
BASELINE_POINTS = 8


class Points:
    def __init__(self, columns: Columns, span: slice, line: np.ndarray) -> None:
        """`span` has all of the series' rows, and `line` those to follow, in order."""
        self._columns = columns
        self._all_rows = span.start + np.flatnonzero(columns.is_sound[span])
        self.rows = line[columns.is_sound[line]]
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
        """Where the series measures something else: a new version of an asv benchmark, other work or other blocks."""
        if self.has_hashes:
            differs = np.diff(np.nan_to_num([self["flops"], self["block_seconds"]])).any(axis=0)
        else:
            versions = self["source_hash"]
            differs = (np.diff(versions) != 0) & (np.minimum(versions[:-1], versions[1:]) >= 0)
        return (np.flatnonzero(differs) + 1).tolist()

    @cached_property
    def edges(self) -> dict[int, Edge]:
        """For each change of code, its size from any run that timed both sides."""
        return {at: edge for at in self.code_changes if (edge := self._edge(at))}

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

    def line_step(self, at: int) -> float:
        """How far the logarithm of time moved at this point."""
        return float(self.log_values[at] - self.log_values[at - 1])

    def replay_followed(self, at: int, size: float, share: float = 0.5) -> bool:
        """Whether the last run's binaries, replayed at this point, had moved by that share of the size themselves."""
        then, now = self["paired"][at - 1], self["replay_paired"][at]
        is_replayed = self["last_run_hash"][at] == self["code_hash"][at - 1] and now > 0 and then > 0
        return bool(is_replayed and math.log(now / then) * size > share * size**2)

    def baseline_followed(self, before: int, after: int, size: float, reach: int = BASELINE_POINTS) -> bool:
        """The vendor's kernel is the same under every Triton, so if it moved by half as much, the machine did."""
        sides = self.log_baselines[max(before + 1 - reach, 0) : before + 1], self.log_baselines[after : after + reach]
        old, new = (side[np.isfinite(side)] for side in sides)
        return bool(len(old) and len(new) and (np.median(new) - np.median(old)) * size > size**2 / 2)

    def machine_moved(self, at: int) -> bool:
        """Whether it is the machine's doing that the line moved otherwise than the edge at this point says."""
        edge = self.edges[at]
        gap = self.line_step(at) - edge.slowdown
        # Sharing rounds with a kernel that draws less speeds a replay up too, by up to half of the gap.
        return (
            not edge.lacks_its_figure
            or self.baseline_followed(at - 1, at, gap, 1)
            or self.replay_followed(at, gap, 0.75)
        )

    def is_belied(self, at: int, floor: float) -> bool:
        """Whether an edge was measured at equal clock only, and the sustained times plainly did not follow it."""
        slowdown = self.edges[at].slowdown
        followed = self.line_step(at) * math.copysign(1, slowdown)
        return followed < min(floor / 2, abs(slowdown) - 2 * floor) and not self.machine_moved(at)

    def _edge(self, at: int) -> Edge | None:
        old, new = self._identity[at - 1 : at + 1].tolist()
        backwards = self._measured.get((new, old))
        if found := [edge for edge in (self._measured.get((old, new)), backwards and backwards.backwards()) if edge]:
            return min(found, key=lambda edge: edge.lacks_its_figure)
        # A native launcher has no hash, but its neighbour in the same run is known.
        arrays, (before, row) = self._columns.arrays, self.rows[at - 1 : at + 1]
        parts = [float(arrays[f"older_triton_{part}"][row]) for part in EDGE_PARTS]
        return Edge.of(parts) if arrays["time"][before] == arrays["time"][row] else None

    @cached_property
    def _identity(self) -> np.ndarray:
        """The code's hash. Without one, a negative number that stands for the source and the Triton."""
        hashes = self["code_hash"].astype(np.int64)
        return np.where(hashes >= 0, hashes, -2 - ((self["source_hash"].astype(np.int64) + 1 << 24) + self["commit"]))

    @cached_property
    def code_changes(self) -> list[int]:
        return (np.flatnonzero(np.diff(self._identity)) + 1).tolist() if self.has_hashes else []

    @cached_property
    def _measured(self) -> dict[tuple[int, int], Edge]:
        """By the codes of both sides. The latest stands, unless it lacks the figure that an earlier one has."""
        arrays, found = self._columns.arrays, list[tuple[tuple[int, int], Edge]]()
        for name in EDGES:
            rows = self._all_rows[np.isfinite(arrays[f"{name}_change"][self._all_rows])]
            sides = zip(arrays[f"{name}_hash"][rows].tolist(), arrays["code_hash"][rows].tolist(), strict=True)
            edges = map(Edge.of, np.stack([arrays[f"{name}_{part}"][rows] for part in EDGE_PARTS], 1).tolist())
            found += [(codes, edge) for codes, edge in zip(sides, edges, strict=True) if edge and codes[0] >= 0]
        return dict(sorted(found, key=lambda each: not each[1].lacks_its_figure))
