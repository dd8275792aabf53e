"""The part of a loss that came in by steps too small to blame."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from .lines import Line
from .search import Boundary
from .tester import Tester

# A candidate is at an end of the creep while its loss is within this share of that end's.
END_SHARE = 0.05


class Creep(NamedTuple):
    # The last Triton that was tried before it, and the first at which it had come all the way.
    after: str
    until: str
    # Of throughput, as a fraction, without the steps.
    change: float
    is_predicted: bool
    # The change of each Triton that was tried, against the good end.
    tried: dict[str, float]


def creep_beside(steps: Sequence[Boundary], line: Line, tester: Tester) -> Creep | None:
    if not math.isfinite(tester.smallest):
        return None
    tried = [spec for spec in line.specs if spec in tester.probes and not tester.probes[spec].skipped]
    losses = {spec: tester.loss(tried[0], spec) for spec in tried}
    rest = losses[tried[-1]] - sum(tester.loss(step.last_good, step.suspects[-1]) for step in steps)
    if steps and rest < tester.least:
        return None
    slack = END_SHARE * rest
    start = next(at for at, spec in enumerate(tried) if losses[spec] > slack or spec == tried[-1])
    stop = max(at for at, spec in enumerate(tried[:-1]) if losses[spec] < losses[tried[-1]] - slack or at == 0)
    changes = {spec: math.expm1(-loss) for spec, loss in losses.items()}
    return Creep(tried[max(start - 1, 0)], tried[stop + 1], math.expm1(-rest), tester.follows_prediction, changes)
