"""How many calls make a sample, and over how many copies of the inputs they rotate."""

import math
from collections.abc import Sequence
from typing import NamedTuple

# One sample lasts at least this long, which leaves an event's few microseconds out of account.
SAMPLE_SECONDS = 0.001
# ROCm has crashed on larger graphs (pytorch/helion#3471).
MOST_CALLS = 256
# Once a pass over the input sets takes this long, refilling the largest cache is under 1% of it.
ROTATION_SECONDS = 0.01
# Sides within this factor of the fastest make equally many calls in a sample.
ALIKE = 4


class CallCost(NamedTuple):
    """Roughly how long one call takes, and the size of its inputs and outputs."""

    seconds: float = 0.0
    size: int = 0


class Layout(NamedTuple):
    """A sample of a side makes `laps` passes over `sets` copies of the inputs."""

    sets: int
    laps: int

    @property
    def calls(self) -> int:
        return self.sets * self.laps


def layouts(costs: Sequence[CallCost], rotation_bytes: int) -> list[Layout]:
    fastest, size = min(cost.seconds for cost in costs), max(cost.size for cost in costs)
    sets = min(math.ceil(rotation_bytes / size) if size else 1, math.ceil(ROTATION_SECONDS / fastest), MOST_CALLS)
    laps = (math.ceil(SAMPLE_SECONDS / (sets * max(fastest, cost.seconds / ALIKE))) for cost in costs)
    return [Layout(sets, min(wanted, MOST_CALLS // sets)) for wanted in laps]
