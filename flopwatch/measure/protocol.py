"""In which order, and for how long, the sides of a case take the GPU. docs/measuring.md gives the reasons."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from .gpu.telemetry import Conditions
from .stats import MIN_ROUNDS

# Where a binary is loaded can move it by 0.4%, so each side is loaded this often and the copies take turns.
COPIES = 4
# One sample lasts at least this long, which leaves an event's few microseconds out of account.
SAMPLE_SECONDS = 0.001
# Once a pass over the input sets takes this long, refilling the largest cache is under 1% of it.
ROTATION_SECONDS = 0.01
MAX_INPUT_SETS = 256
# Sides within this factor of the fastest make equally many calls in a sample.
ALIKE = 4
# From idle, a GPU overshoots its power cap for about this long.
WARM_UP_SECONDS = 0.35
# The power controller swings with a period of about a second, so a block covers one swing if the budget allows.
BLOCK_SECONDS = 1.1
# A block is cut into this many windows, after one more in which the clock adapts to the side.
WINDOWS = 10


class Turn(NamedTuple):
    side: int
    copy: int = 0
    samples: int = 1


class Timed(NamedTuple):
    # Seconds per call, for each turn.
    seconds: list[float]
    gpu_seconds: float
    conditions: Conditions


class Layout(NamedTuple):
    """A sample of a side makes `laps` passes over `sets` copies of the inputs."""

    sets: int
    laps: int

    @property
    def calls(self) -> int:
        return self.sets * self.laps


def layouts(seconds: Sequence[float], input_bytes: int, rotation_bytes: int) -> list[Layout]:
    """For sides whose calls take roughly so many seconds."""
    fastest = min(seconds)
    beyond_cache = math.ceil(rotation_bytes / input_bytes) if input_bytes else 1
    sets = min(beyond_cache, math.ceil(ROTATION_SECONDS / fastest), MAX_INPUT_SETS)
    return [Layout(sets, math.ceil(SAMPLE_SECONDS / (sets * max(fastest, side / ALIKE)))) for side in seconds]


@dataclass
class Trace:
    """All that was measured of one side."""

    paired: list[float] = field(default_factory=list)
    sustained: list[float] = field(default_factory=list)
    conditions: Conditions = field(default_factory=Conditions)


class Session:
    """`run` takes turns back to back. `sample_seconds` is roughly how long one sample of each side lasts."""

    def __init__(
        self, run: Callable[[Sequence[Turn]], Timed], sample_seconds: Sequence[float], native: bool = False
    ) -> None:
        # The sides live in different processes.
        self.native = native
        self._run = run
        self._sample_seconds = list(sample_seconds)
        self._random = random.Random()
        self.traces = [Trace() for _ in sample_seconds]
        self.gpu_seconds = 0.0

    def rounds_in(self, seconds: float) -> int:
        """How many paired rounds fit, in whole turns of the copies."""
        return int(seconds / sum(self._sample_seconds)) // COPIES * COPIES

    def warm_up(self) -> None:
        """Also learns how long a round takes under load."""
        rounds = math.ceil(WARM_UP_SECONDS / sum(self._sample_seconds))
        before = self.gpu_seconds
        self._take(self._shuffled_rounds(rounds))
        slowdown = (self.gpu_seconds - before) / (rounds * sum(self._sample_seconds))
        self._sample_seconds = [seconds * slowdown for seconds in self._sample_seconds]

    def pair(self, rounds: int) -> None:
        """Adds rounds in which every side takes one sample, in a new order each time."""
        turns = self._shuffled_rounds(max(rounds, MIN_ROUNDS - len(self.traces[0].paired)))
        timed = self._take(turns)
        for turn, seconds in zip(turns, timed.seconds, strict=True):
            self.traces[turn.side].paired.append(seconds)
        for trace in self.traces:
            trace.conditions = timed.conditions

    def sustain(self, sides: Sequence[int], seconds: float) -> None:
        """Lets each of these sides have the GPU to itself for that long, and keeps the block's windows."""
        for side in self._random.sample(sides, len(sides)):
            self.traces[side].sustained = self._block(side, seconds)

    def pair_blocks(self, rounds: int, seconds: float) -> None:
        """Adds rounds in which every side takes a block, and keeps each block's mean."""
        for turn in self._shuffled_rounds(rounds):
            self.traces[turn.side].sustained.append(fmean(self._block(turn.side, seconds)))

    def _block(self, side: int, seconds: float) -> list[float]:
        samples = max(1, int(seconds / (WINDOWS + 1) / self._sample_seconds[side]))
        timed = self._take([Turn(side, window % COPIES, samples) for window in range(WINDOWS + 1)])
        timed.conditions.throttling |= self.traces[side].conditions.throttling
        self.traces[side].conditions = timed.conditions
        return timed.seconds[1:]

    def _shuffled_rounds(self, rounds: int) -> list[Turn]:
        sides = range(len(self.traces))
        return [Turn(side, n % COPIES) for n in range(rounds) for side in self._random.sample(sides, len(sides))]

    def _take(self, turns: Sequence[Turn]) -> Timed:
        timed = self._run(turns)
        self.gpu_seconds += timed.gpu_seconds
        return timed
