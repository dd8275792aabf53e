"""What one run measured of two neighbours in a series."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ...core.schema import Figure
from ...measure.stats import Estimate
from ...measure.weighing import Weighing


class Edge(NamedTuple):
    # By the deciding figure, if that was measured.
    estimate: Estimate
    paired: float
    sustained: float | None
    # The sustained figure should decide.
    is_capped: bool

    @classmethod
    def of(cls, parts: Sequence[float]) -> "Edge | None":
        """From a point's columns."""
        change, low, high, paired, sustained, is_capped = parts
        if not all(value > -1 for value in (change, low, high, paired)):
            return None
        return cls(Estimate(change, (low, high)), paired, sustained if sustained > -1 else None, bool(is_capped))

    @property
    def lacks_its_figure(self) -> bool:
        """Older records timed the last run's binaries at equal clock only."""
        return self.is_capped and self.sustained is None

    @property
    def figure(self) -> Figure:
        return Figure.SUSTAINED if self.is_capped and self.sustained is not None else Figure.PAIRED

    @property
    def slowdown(self) -> float:
        """As a step of the logarithm of time."""
        return -math.log1p(self.estimate.change)

    def counts(self, floor: float, native: bool) -> bool:
        """Whether it is `slower` or `faster`."""
        if not self.estimate.direction(floor):
            return False
        figures = (None if change is None else Estimate(change, None) for change in (self.paired, self.sustained))
        return bool(self.estimate.direction(Weighing(self.figure, *figures).floor(floor, native)))

    def backwards(self) -> "Edge":
        assert self.estimate.interval is not None
        low, high = self.estimate.interval
        estimate = Estimate(_inverse(self.estimate.change), (_inverse(high), _inverse(low)))
        return Edge(estimate, _inverse(self.paired), self.sustained and _inverse(self.sustained), self.is_capped)


def _inverse(change: float) -> float:
    return 1 / (1 + change) - 1
