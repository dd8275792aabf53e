"""What one run measured of two neighbours in a series."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ...core.schema import Figure
from ...measure.stats import Estimate, inverse
from ...measure.weighing import with_host_noise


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
        floor = with_host_noise(floor, self.figure, self.paired, self.sustained) if native else floor
        return bool(self.estimate.direction(floor))

    def backwards(self) -> "Edge":
        assert self.estimate.interval is not None
        low, high = self.estimate.interval
        estimate = Estimate(inverse(self.estimate.change), (inverse(high), inverse(low)))
        return Edge(estimate, inverse(self.paired), self.sustained and inverse(self.sustained), self.is_capped)
