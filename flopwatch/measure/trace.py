"""All that was measured of one side, and what a record keeps of it."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..core.schema import BlockLength, Timing
from .gpu.telemetry import Conditions
from .stats import mean_interval, round_noise

# Past this, the digits of a time are noise that only fills the repository.
DIGITS = 6


class Block(NamedTuple):
    """Seconds per call while a side had the GPU to itself: in all, and in each of some equal windows."""

    seconds: float
    windows: list[float]
    conditions: Conditions


@dataclass
class Trace:
    paired: list[float] = field(default_factory=list)
    while_paired: Conditions = field(default_factory=Conditions)
    blocks: list[Block] = field(default_factory=list)
    block_length: BlockLength = field(default_factory=BlockLength)

    @property
    def windows(self) -> list[float]:
        return [window for block in self.blocks for window in block.windows]

    @property
    def conditions(self) -> Conditions:
        return Conditions.mean([block.conditions for block in self.blocks] or [self.while_paired])

    def timing(self, others: Sequence["Trace"] = ()) -> Timing:
        blocks, interval = [block.seconds for block in self.blocks], mean_interval(self.windows)
        noises = [round_noise(self.paired, other.paired) for other in others if other is not self]
        clock_mhz, watts, joules, throttling = self.conditions
        return Timing(
            seconds=rounded(statistics.fmean(blocks)) if blocks else None,
            interval=interval and (rounded(interval[0]), rounded(interval[1])),
            blocks=tuple(map(rounded, blocks)),
            block_length=None if self.block_length == BlockLength() else self.block_length,
            paired_seconds=rounded(statistics.median(self.paired)),
            noise=round(statistics.median(noises), DIGITS) if noises else None,
            clock_mhz=clock_mhz and round(clock_mhz, 1),
            watts=watts and round(watts, 1),
            joules=joules and rounded(joules),
            throttling=tuple(sorted(throttling or ())),
            throttling_unknown=throttling is None,
        )


def rounded(value: float) -> float:
    return float(f"{value:.{DIGITS}g}")
