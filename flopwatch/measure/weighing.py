"""Both figures of a change between two timings, and which of them decides."""

import math
from dataclasses import dataclass

from ..core.schema import Figure, Timing
from .stats import Estimate, around, sustained_change

# Native launchers are timed in processes of their own, and one process can differ from another by 2%.
NATIVE_FLOOR = 0.025
# The same binary on the same GPU has differed by this much between two runs.
BETWEEN_RUNS = 0.05
# A lone block has only its windows to show its error. Most of their scatter is the clock's swing, which it cancels.
LONE_BLOCK_SHARE = 0.5


@dataclass(frozen=True)
class Weighing:
    # The figure that should decide: paired or sustained.
    figure: Figure
    paired: Estimate | None = None
    sustained: Estimate | None = None

    @property
    def decided_by(self) -> Figure:
        """The other figure stands in for one that was not measured."""
        has_paired, has_sustained = self.paired is not None, self.sustained is not None
        return self.figure if has_paired == has_sustained else Figure.PAIRED if has_paired else Figure.SUSTAINED

    @property
    def estimate(self) -> Estimate | None:
        return self.paired if self.decided_by is Figure.PAIRED else self.sustained

    @property
    def changes(self) -> tuple[float | None, float | None]:
        """The paired one and the sustained one."""
        return self.paired.change if self.paired else None, self.sustained.change if self.sustained else None

    def floor(self, usual: float, native: bool) -> float:
        return with_host_noise(usual, self.figure, *self.changes) if native else usual

    def scaled(self, factor: float) -> "Weighing":
        return Weighing(self.figure, *(each and each.scaled(factor) for each in (self.paired, self.sustained)))


def deciding_figure(old: Timing, new: Timing, asked: Figure = Figure.AUTO) -> Figure:
    """Under the power cap, a kernel that draws less gets a faster clock, which paired rounds cannot show."""
    if asked is not Figure.AUTO:
        return asked
    return Figure.PAIRED if old.is_free_of_cap and new.is_free_of_cap else Figure.SUSTAINED


def speed_ratio(old: Timing, new: Timing, asked: Figure = Figure.AUTO) -> float:
    """Of two timings of one run, by the deciding figure. Above 1, the new one is the faster."""
    if deciding_figure(old, new, asked) is Figure.SUSTAINED and old.seconds and new.seconds:
        return old.seconds / new.seconds
    return old.paired_seconds / new.paired_seconds


def weigh(
    old: Timing, new: Timing, paired: Estimate | None, asked: Figure = Figure.AUTO, comparisons: int = 1
) -> Weighing:
    """Of two timings of one run."""
    figure = deciding_figure(old, new, asked)
    if not (old.seconds and new.seconds and min(old.seconds, new.seconds, *old.blocks, *new.blocks) > 0):
        return Weighing(figure, paired)
    is_lone = min(len(old.blocks), len(new.blocks)) < 2
    least_error = LONE_BLOCK_SHARE * math.hypot(_log_error(old), _log_error(new)) if is_lone else 0
    before, after = old.blocks or [old.seconds], new.blocks or [new.seconds]
    sustained = sustained_change(before, after, comparisons=comparisons, least_error=least_error)
    return Weighing(figure, paired, sustained)


def weigh_apart(old: Timing, new: Timing) -> Weighing:
    """Of two timings of different runs."""
    if not (old.seconds and new.seconds and min(old.seconds, new.seconds) > 0):
        return Weighing(Figure.SUSTAINED)
    error = _log_error(old) + _log_error(new) + math.log1p(BETWEEN_RUNS)
    return Weighing(Figure.SUSTAINED, sustained=around(old.seconds / new.seconds, error))


def floor_of(usual: float, own: float | None, native: bool) -> float:
    """The least change that counts for a case, which may have a floor of its own."""
    return max(usual if own is None else own, NATIVE_FLOOR * native)


def with_host_noise(floor: float, figure: Figure, paired: float | None, sustained: float | None) -> float:
    """A native launcher's floor. Without the power cap both figures should agree, so their gap is the host's noise."""
    if figure is Figure.SUSTAINED or paired is None or sustained is None:
        return floor
    return floor + abs(paired - sustained)


def _log_error(timing: Timing) -> float:
    low, high = timing.interval or (1, 1)
    return math.log(high / low) / 2 if 0 < low <= high else 0
