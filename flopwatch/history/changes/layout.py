"""The lines of every series of a history. Finding them is slow where runs came out of order, so they are cached."""

from contextlib import suppress
from dataclasses import dataclass

import msgspec
import numpy as np

from ...core import cache
from ...core.files import digest_of, digest_sources
from .. import History
from .columns import Columns
from .lines import Lines, SeriesLine

LAYOUT_SOURCES = ("history/**/*.py", "tritons/order.py")


class _PackedLine(msgspec.Struct, array_like=True):
    # The first row and the length of each stretch of consecutive rows.
    starts: list[int]
    lengths: list[int]
    is_aside: bool
    has_fork: bool

    @classmethod
    def of(cls, line: SeriesLine) -> "_PackedLine":
        breaks = np.flatnonzero(np.diff(line.rows, prepend=-2) != 1)
        return cls(line.rows[breaks].tolist(), np.diff(breaks, append=len(line.rows)).tolist(), *line[1:])

    def unpacked(self) -> SeriesLine:
        ends = np.cumsum(self.lengths)
        rows = np.arange(ends[-1]) + np.repeat(self.starts - (ends - self.lengths), self.lengths)
        return SeriesLine(rows, self.is_aside, self.has_fork)


@dataclass(frozen=True)
class LineLayout:
    _packed: dict[str, list[_PackedLine]]

    def lines(self, series: str) -> list[SeriesLine]:
        """The followed one is first. A series that only ever ran beside it has its first side line there."""
        return [line.unpacked() for line in self._packed[series]]

    def followed(self, series: str) -> np.ndarray:
        return self._packed[series][0].unpacked().rows

    def now(self, series: str) -> int:
        """The last row of the followed line."""
        line = self._packed[series][0]
        return line.starts[-1] + line.lengths[-1] - 1


def layout_of(history: History) -> LineLayout:
    key = digest_of(history.stamp, digest_sources(*LAYOUT_SOURCES))
    if (packed := cache.recall("lines", key, dict[str, list[_PackedLine]])) is None:
        lines = Lines(history, Columns(history))
        packed = {series: list(map(_PackedLine.of, lines.of(series))) for series in history.spans}
        with suppress(OSError):
            cache.remember("lines", key, packed)
    return LineLayout(packed)
