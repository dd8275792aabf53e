"""The statistics of both figures. docs/method/measuring.md derives them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean

import numpy as np
import scipy  # Loads `special` at its first use, which spares a command that needs none a quarter of a second.

from ..core.schema import Interval

# The chance that any interval of a run misses its true value.
ERROR_RATE = 0.01
# With 10 rounds a binary has differed from itself by 16%; with 20, by 0.16%.
MIN_ROUNDS = 20
# More is measured between looks at the interval, and the error rate is split over this many.
MAX_LOOKS = 8
# No number of rounds averages away where a binary was loaded.
REPLAY_BIAS = 0.001
# The spread of a block's mean on a sound GPU. A few blocks that happen to agree better prove no less.
BLOCK_NOISE = 0.0015


@dataclass(frozen=True)
class Estimate:
    """A change as a fraction of throughput: -0.15 is 15% fewer TFLOPS."""

    change: float
    # None where there are too few rounds to bound it.
    interval: Interval | None

    def direction(self, floor: float) -> int:
        """1 for a gain and -1 for a loss that counts: it reaches the floor, and is surely more than half of it."""
        if self.interval is None or abs(self.change) < floor:
            return 0
        return (self.interval[0] > floor / 2) - (self.interval[1] < -floor / 2)

    def is_within(self, bound: float) -> bool:
        return self.interval is not None and -bound < self.interval[0] and self.interval[1] < bound

    def scaled(self, factor: float) -> "Estimate":
        interval = self.interval and ((1 + self.interval[0]) * factor - 1, (1 + self.interval[1]) * factor - 1)
        return Estimate((1 + self.change) * factor - 1, interval)


def paired_change(old: Sequence[float], new: Sequence[float], *, comparisons: int = 1) -> Estimate:
    """The median ratio of two sides' seconds, round by round.

    The interval lies between two order statistics, so it assumes no distribution. It holds at every look,
    for all of `comparisons` at once.
    """
    ratios = np.sort(np.asarray(old, dtype=float) / np.asarray(new, dtype=float))
    change = math.exp(np.median(np.log(ratios))) - 1
    tail = _tail(comparisons)
    cut = int(np.searchsorted(scipy.special.bdtr(np.arange(len(ratios)), len(ratios), 0.5), tail, side="right")) - 1
    if cut < 0 or len(ratios) < MIN_ROUNDS:
        return Estimate(change, None)
    margin = 1 + REPLAY_BIAS
    return Estimate(change, (float(ratios[cut] / margin - 1), float(ratios[-1 - cut] * margin - 1)))


def sustained_change(
    old: Sequence[float], new: Sequence[float], *, comparisons: int = 1, least_error: float = 0
) -> Estimate:
    """The ratio of two sides' mean seconds over their blocks. The interval follows from how the blocks scatter."""
    freedom = len(old) + len(new) - 2
    squares = sum(len(blocks) * np.var(np.log(blocks)) for blocks in (old, new))
    spread = max(math.sqrt(squares / freedom) if freedom else 0, BLOCK_NOISE)
    error = -NormalDist().inv_cdf(_tail(comparisons)) * spread * math.sqrt(1 / len(old) + 1 / len(new))
    return around(fmean(old) / fmean(new), max(error + REPLAY_BIAS, least_error))


def inverse(change: float) -> float:
    """The same change seen from the other side, or as one of time in place of throughput."""
    return 1 / (1 + change) - 1


def around(ratio: float, log_error: float) -> Estimate:
    return Estimate(ratio - 1, (ratio / math.exp(log_error) - 1, ratio * math.exp(log_error) - 1))


def _tail(comparisons: int) -> float:
    return ERROR_RATE / (2 * MAX_LOOKS * comparisons)


def mean_interval(seconds: Sequence[float]) -> Interval | None:
    """Student's 99% interval of a mean time, taken on the log scale so that it stays above zero."""
    if len(seconds) < 2:
        return None
    error = np.std(np.log(seconds), ddof=1) / math.sqrt(len(seconds))
    factor = math.exp(scipy.special.stdtrit(len(seconds) - 1, 1 - ERROR_RATE / 2) * error)
    mean = float(np.mean(seconds))
    return mean / factor, mean * factor


def round_noise(side: Sequence[float], other: Sequence[float]) -> float:
    """The standard deviation of one round's ratio, from the median absolute deviation."""
    ratios = np.log(np.asarray(side) / np.asarray(other))
    return float(np.median(np.abs(ratios - np.median(ratios))) / NormalDist().inv_cdf(0.75))
