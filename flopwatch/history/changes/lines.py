"""Sorts a series' points into the line that is followed, and the lines beside it. See docs/method/changes.md."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...tritons.order import MAIN, RELEASE_LINE, SIDE_BRANCH, line_of
from .. import History
from .columns import Columns


class SeriesLine(NamedTuple):
    # In order. A side line starts with the point that it forks from, if there is one.
    rows: np.ndarray
    # What is found on it raises no alert.
    is_aside: bool = False
    has_fork: bool = False


class Lines:
    def __init__(self, history: History, columns: Columns) -> None:
        self._history, self._arrays = history, columns.arrays
        self._time, self._rank = columns.arrays["time"], columns.arrays["rank"]
        self._is_head, self._is_beside = (columns.holds("role", role) for role in ("head", "beside"))
        names = [line_of(info) if (info := history.tritons.get(name)) else MAIN for name in columns.texts["commit"]]
        codes, self._names = pd.factorize(np.array([*names, MAIN]))
        self._line = codes.astype(np.int32)[columns.arrays["commit"][:]]

    def by_series(self) -> dict[str, list[SeriesLine]]:
        return {name: self.of(name) for name in self._history.spans}

    def of(self, series: str) -> list[SeriesLine]:
        span = self._history.spans[series]
        rows = np.arange(span.start, span.stop)
        return list(self._of(rows)) if self._history.has_records else [SeriesLine(rows)]

    def _of(self, rows: np.ndarray) -> Iterator[SeriesLine]:
        own = rows[~self._is_beside[rows]]
        now, tried = self._ends(own) if len(own) else (None, None)
        stretches = list(self._stretches(own, now))[::-1]
        followed = np.concatenate([*map(self._by_version, stretches), rows[:0]])
        if len(followed):
            yield SeriesLine(followed)
        rest = np.setdiff1d(rows, np.concatenate([*stretches, rows[:0]]), assume_unique=True)
        for line in np.unique(self._line[rest]):
            side = rest[self._line[rest] == line]
            is_aside = tried is None or tried not in side
            side = self._by_version(side)
            fork = self._fork(followed, side[0], is_aside)
            yield SeriesLine(np.concatenate([fork, side]), is_aside, bool(len(fork)))

    def _ends(self, rows: np.ndarray) -> tuple[int, int | None]:
        """The point that stands for now; and another that counts too, until the next run shows which is followed."""
        if self._is_straight(rows):
            return int(rows[-1]), None
        first, *runs = self._runs(rows)
        now, stray = self._top(first, None), None
        for run in runs:
            top = self._top(run, now)
            if self._is_head[top] or self._leads(now, top) or (stray is not None and self._settles(now, stray, top)):
                now, stray = top, None
            else:
                stray = top
        if stray is None or self._rank[stray] > self._rank[now]:
            return now, stray
        # An older Triton's first run fills in the past. A rerun that shows something new may be a return to a pin.
        earlier = rows[(self._rank[rows] == self._rank[stray]) & (rows < stray)]
        facts = (self._arrays[name] for name in ("status", "code_hash", "source_hash"))
        return (stray, now) if len(earlier) and any(each[earlier[-1]] != each[stray] for each in facts) else (now, None)

    def _stretches(self, rows: np.ndarray, end: int | None) -> Iterator[np.ndarray]:
        """The line that leads to the end, then the one that was followed before that began, and so on."""
        while end is not None:
            is_same = self._line[rows] == self._line[end]
            yield (stretch := rows[is_same & (self._rank[rows] <= self._rank[end])])
            start = self._time[stretch].min()
            is_older = self._rank[rows] < self._rank[stretch[self._time[stretch] == start]].max()
            rows = rows[~is_same & ((self._time[rows] < start) | ((self._time[rows] == start) & is_older))]
            end = self._ends(rows)[0] if len(rows) else None

    def _by_version(self, rows: np.ndarray) -> np.ndarray:
        """By Triton's order within each version of the kernel. Where two versions overlap, the fewer points yield."""
        if self._is_straight(rows) or len(np.unique(self._arrays["source_hash"][rows])) == 1:
            return rows
        rank, (line, *later) = self._rank, map(sorted, self._versions(rows))
        for version in later:
            behind = bisect_left(version, rank[line[-1]], key=rank.__getitem__)
            kept = bisect_right(line, rank[version[0]], key=rank.__getitem__)
            if behind > len(line) - kept or behind == len(version):
                line[kept:] = version
            else:
                line += version[behind:]
        return np.array(line)

    def _versions(self, rows: np.ndarray) -> list[list[int]]:
        """The points by time, split wherever the kernel was edited."""
        versions: list[list[int]] = [[]]
        sources, code_under, newest = set[int](), dict[int, int](), -1
        for run in self._runs(rows):
            found = set(self._arrays["source_hash"][run].tolist()) - {-1}
            codes = dict(zip(self._rank[run].tolist(), self._arrays["code_hash"][run].tolist(), strict=True))
            again = [code_under[rank] != code for rank, code in codes.items() if rank in code_under]
            # Source may differ from Triton to Triton, so that of an older one's first run proves no edit.
            if found and sources and sources.isdisjoint(found) and (any(again) if again else max(codes) > newest):
                versions.append([])
                sources, code_under, newest = set(), {}, -1
            versions[-1] += run.tolist()
            sources |= found
            code_under |= codes
            newest = max(newest, *codes)
        return versions

    def _fork(self, followed: np.ndarray, first: int, is_aside: bool) -> np.ndarray:
        """The point before a side line's first, as it stood then. Another maker's wheels are no fork of a release."""
        older = followed[self._rank[followed] < self._rank[first]]
        then = older[self._time[older] <= self._time[first]]
        fork = (then if len(then) else older)[-1:]
        is_akin = all(self._line[row] == self._line[first] or not self._is_wheel(row) for row in fork)
        return fork if is_akin or not is_aside else fork[:0]

    def _top(self, run: np.ndarray, now: int | None) -> int:
        """The point that a run was made for."""
        stays = now is not None and not self._is_branch(now)
        for chosen in (run[self._is_head[run]], run[self._line[run] == self._line[now]] if stays else run):
            if len(chosen):
                return int(chosen[-1])
        return int(run[-1])

    def _leads(self, old: int, new: int) -> bool:
        return self._rank[new] >= self._rank[old] and (self._line[new] == self._line[old] or self._is_branch(old))

    def _settles(self, now: int, stray: int, top: int) -> bool:
        """Whether two runs in a row stay with one Triton, or go along one other line."""
        is_elsewhere = self._line[now] != self._line[stray] and not self._is_branch(stray)
        return self._rank[top] == self._rank[stray] or (is_elsewhere and self._leads(stray, top))

    def _is_branch(self, row: int) -> bool:
        """Nothing newer is to come on it, so any newer Triton is an upgrade."""
        return self._names[self._line[row]].startswith((RELEASE_LINE, SIDE_BRANCH))

    def _is_wheel(self, row: int) -> bool:
        return not self._is_branch(row) and self._names[self._line[row]] != MAIN

    def _is_straight(self, rows: np.ndarray) -> bool:
        return bool((np.diff(self._time[rows]) > 0).all() and (self._line[rows] == self._line[rows[0]]).all())

    def _runs(self, rows: np.ndarray) -> list[np.ndarray]:
        by_time = rows[np.argsort(self._time[rows], kind="stable")]
        return np.split(by_time, np.flatnonzero(np.diff(self._time[by_time])) + 1)
