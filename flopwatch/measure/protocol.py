"""In which order, and for how long, the sides of a case take the GPU. docs/method/measuring.md gives the reasons."""

import math
import random
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from ..core.schema import BlockLength
from .gpu.telemetry import Conditions
from .stats import MIN_ROUNDS
from .trace import Block, Trace

# Where a binary is loaded can move it by 0.4%, so each side is loaded this often and the copies take turns.
COPIES = 4
# From idle, the clock falls for about this long.
WARM_UP_SECONDS = 0.15
# The power cap holds for the last second's mean. So from idle a GPU runs too fast, and then pays for it until this.
LOADED_SECONDS = 1.15
WINDOWS = 10


class Turn(NamedTuple):
    """A side takes samples for that many seconds, and at least one."""

    side: int
    copy: int = 0
    seconds: float = 0.0


class Taken(NamedTuple):
    # Seconds per call, for each sample of a turn.
    samples: list[float]
    # Of a turn that was given seconds.
    conditions: Conditions | None = None


class Timed(NamedTuple):
    turns: list[Taken]
    gpu_seconds: float
    conditions: Conditions


class Session:
    """`run` takes turns back to back. `sample_seconds` is roughly how long one sample of each side lasts."""

    def __init__(self, run: Callable[[Sequence[Turn]], Timed], sample_seconds: Sequence[float]) -> None:
        self._run = run
        self._sample_seconds = list(sample_seconds)
        self._random = random.Random()
        self.traces = [Trace() for _ in sample_seconds]
        self.gpu_seconds = 0.0

    def rounds_in(self, seconds: float) -> int:
        """How many paired rounds fit, in whole turns of the copies."""
        return int(seconds / sum(self._sample_seconds)) // COPIES * COPIES

    def seconds_for(self, sides: Sequence[int], length: BlockLength) -> float:
        """How long it takes to give each of these sides a block."""
        parts = (length.settle_seconds, length.seconds)
        return sum(max(part, self._sample_seconds[side]) for side in sides for part in parts)

    def warm_up(self) -> None:
        """Also learns how long a round takes under load."""
        rounds = math.ceil(WARM_UP_SECONDS / sum(self._sample_seconds))
        slowdown = self._take(self._shuffled_rounds(rounds)).gpu_seconds / (rounds * sum(self._sample_seconds))
        self._sample_seconds = [seconds * slowdown for seconds in self._sample_seconds]

    def pair(self, rounds: int, least: int = MIN_ROUNDS) -> None:
        """Adds rounds in which every side takes one sample, in a new order each time."""
        turns = self._shuffled_rounds(max(rounds, least - len(self.traces[0].paired)))
        timed = self._take(turns)
        for turn, taken in zip(turns, timed.turns, strict=True):
            self.traces[turn.side].paired += taken.samples
        for trace in self.traces:
            trace.while_paired = timed.conditions

    def there_and_back(self, sides: Sequence[int]) -> list[int]:
        """An order such as A, B, B, A, in which a steady drift costs every side alike."""
        there = self._random.sample(sides, len(sides))
        return [*there, *reversed(there)]

    def sustain(self, order: Sequence[int], length: BlockLength, wait_for_load: bool = True) -> None:
        """Lets each of these sides in turn have the GPU to itself for a block."""
        turns = [Turn(side, 0, seconds) for side in order for seconds in (length.settle_seconds, length.seconds)]
        if wait_for_load:
            turns[0] = turns[0]._replace(seconds=max(length.settle_seconds, LOADED_SECONDS - self.gpu_seconds))
        for side, (samples, conditions) in zip(order, self._take(turns).turns[1::2], strict=True):
            windows = [fmean(part) for part in np.array_split(samples, min(WINDOWS, len(samples)))]
            self.traces[side].blocks.append(Block(fmean(samples), windows, conditions or Conditions()))
            self.traces[side].block_length = length

    def _shuffled_rounds(self, rounds: int) -> list[Turn]:
        sides = range(len(self.traces))
        return [Turn(side, n % COPIES) for n in range(rounds) for side in self._random.sample(sides, len(sides))]

    def _take(self, turns: Sequence[Turn]) -> Timed:
        timed = self._run(turns)
        self.gpu_seconds += timed.gpu_seconds
        return timed
