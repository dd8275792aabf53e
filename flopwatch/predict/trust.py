"""Which model made a prediction, what two predictions say of throughput, and how far that can be trusted."""

from collections.abc import Iterable
from dataclasses import asdict
from enum import StrEnum

from ..core.files import digest_of
from ..core.schema import Prediction
from ..targets import TARGETS
from .operations import MicroOp, Stall

# Raise it with any change to the model's code that moves a figure. A change to a constant shows by itself.
REVISION = 1
MODEL = f"{REVISION}.{digest_of([asdict(each.timing) for each in TARGETS.values() if each.timing])[:6]}"

# At the power cap, fewer cycles mean a slower clock. Fitted on 81 published FP16 rows of AMD's tutorial.
POWER_EXPONENT = 0.77
# A smaller predicted change is never called a loss or a gain.
LEAST_CHANGE = 0.05


class KernelKind(StrEnum):
    """By what the hot loop holds."""

    GEMM = "gemm"
    ATTENTION = "attention"
    SPILLING = "spilling"
    # No matrix work, or so much traffic that the bandwidth of memory matters more.
    STREAMING = "streaming"


# The model's worst error on the kernels of each kind that were held out of its fitting; see docs/evidence.md.
# Only one attention kernel was, so that kind takes the GEMMs' larger figure.
HELD_OUT_ERRORS: dict[str, float] = {
    KernelKind.GEMM: 0.084,
    KernelKind.ATTENTION: 0.084,
    KernelKind.SPILLING: 0.267,
    KernelKind.STREAMING: 0.295,
}


def kind_of(trip: Iterable[tuple[str, MicroOp]]) -> KernelKind:
    """From a trip's lines, each with its operation."""
    lines, operations = zip(*trip, strict=True)
    if any(operation.stall is Stall.SPILLS for operation in operations):
        return KernelKind.SPILLING
    if not any(operation.kind == "matrix" for operation in operations):
        return KernelKind.STREAMING
    return KernelKind.ATTENTION if any(line.startswith("v_exp") for line in lines) else KernelKind.GEMM


def throughput_change(old: Prediction | None, new: Prediction | None) -> float | None:
    """As a fraction, for equal work. None unless one version of the model made both."""
    if old is None or new is None or old.model != new.model:
        return None
    is_capped = all(each.mfma_efficiency and each.kind != KernelKind.STREAMING for each in (old, new))
    return float((old.cycles / new.cycles) ** (POWER_EXPONENT if is_capped else 1) - 1)


def least_change(*predictions: Prediction) -> float:
    """A predicted change counts from this size on."""
    largest = max(HELD_OUT_ERRORS.values())
    return max(LEAST_CHANGE, *(HELD_OUT_ERRORS.get(each.kind, largest) for each in predictions))
