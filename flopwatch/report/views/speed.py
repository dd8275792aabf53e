"""A call's time as the figure that suits its case, and as a share of what the card can do."""

import math
from collections.abc import Iterable
from enum import StrEnum

from ...core.schema import Result, Timing
from ...targets import TARGETS, peak_gb_per_second, peak_tflops
from .catalogue import INPUT_BITS, parts_of

# Two kernels get the GPU in turn, not in shared rounds, so a smaller difference between them may be chance.
LEVEL_WITHIN = 0.03


class SpeedUnit(StrEnum):
    TFLOPS = "TFLOPS"
    BANDWIDTH = "GB/s"
    TIME = "\N{MICRO SIGN}s"

    def of(self, result: Result, seconds: float | None) -> float | None:
        if not seconds:
            return None
        if self is SpeedUnit.TIME:
            return seconds * 1e6
        work, scale = (result.flops, 1e12) if self is SpeedUnit.TFLOPS else (result.bytes_moved, 1e9)
        return work / seconds / scale if work else None

    def peak(self, result: Result, gpu: str) -> float | None:
        if self is SpeedUnit.TFLOPS:
            return peak_tflops(gpu, bits) if (bits := INPUT_BITS.get(parts_of(result.case).dtype)) else None
        return peak_gb_per_second(gpu) if self is SpeedUnit.BANDWIDTH else None

    def text(self, result: Result, seconds: float | None) -> str:
        return f"{figure(value)} {self}" if (value := self.of(result, seconds)) else ""


def unit_for(results: Iterable[Result]) -> SpeedUnit:
    """The one that all of them can be given in. A case that declares its traffic is taken to be bound by memory."""
    results = list(results)
    if all(result.bytes_moved for result in results):
        return SpeedUnit.BANDWIDTH
    return SpeedUnit.TFLOPS if all(result.flops for result in results) else SpeedUnit.TIME


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def seconds_of(timing: Timing | None) -> float | None:
    return timing.seconds if timing and timing.seconds and 0 < timing.seconds < math.inf else None


def measured_seconds(result: Result) -> float | None:
    """A wrong kernel has no speed."""
    return seconds_of(result.timing) if result.status == "ok" else None


def share_of_peak(result: Result, seconds: float | None, gpu: str) -> float | None:
    """Of the matrix rate or of the bandwidth, whichever it comes nearer to."""
    pairs = ((unit.of(result, seconds), unit.peak(result, gpu)) for unit in SpeedUnit)
    return max((value / peak for value, peak in pairs if value and peak), default=None)


def predicted_share_of_peak(result: Result) -> float | None:
    """If the target's usual card held its boost clock, which is what its peak assumes."""
    target = TARGETS.get(result.target)
    if not (result.predicted and target and target.timing):
        return None
    return share_of_peak(result, result.predicted.cycles / target.timing.megahertz / 1e6, target.card)
