"""The GPU architectures that flopwatch builds for, and the cards that it knows."""

from dataclasses import dataclass
from typing import Literal

from .errors import UserError

KIB = 1024
MIB = 1024 * KIB
GIB = 1024 * MIB


@dataclass(frozen=True)
class Target:
    """An architecture, described by its usual card: what a launcher is told when no GPU is there to ask."""

    name: str
    backend: Literal["hip", "cuda"]
    card: str
    capability: tuple[int, int]
    warp_size: int
    processors: int
    shared_bytes: int
    l2_bytes: int
    memory_bytes: int
    # Inputs rotate through this much memory, so that none is still in the last cache when its turn comes again.
    rotation_bytes: int


TARGETS = {
    target.name: target
    for target in (
        Target("gfx950", "hip", "AMD Instinct MI355X", (9, 5), 64, 256, 160 * KIB, 4 * MIB, 288 * GIB, 512 * MIB),
        Target("gfx942", "hip", "AMD Instinct MI300X", (9, 4), 64, 304, 64 * KIB, 4 * MIB, 192 * GIB, 512 * MIB),
        Target("sm90", "cuda", "NVIDIA H100 80GB HBM3", (9, 0), 32, 132, 227 * KIB, 50 * MIB, 80 * GIB, 200 * MIB),
    )
}
DEFAULT_TARGET = "gfx950"

# Dense matrix TFLOPS at the boost clock, by bits per input element. A GPU is matched by a part of its name.
PEAK_TFLOPS = {
    "MI300X": {16: 1307, 8: 2615},
    "MI325X": {16: 1307, 8: 2615},
    "MI350X": {16: 2307, 8: 4614, 4: 9227},
    "MI355X": {16: 2517, 8: 5033, 4: 10066},
    "H100": {16: 989, 8: 1979},
    "H200": {16: 989, 8: 1979},
}
# Memory bandwidth, from the vendors' data sheets.
PEAK_GB_PER_SECOND = {"MI300X": 5300, "MI325X": 6000, "MI350X": 8000, "MI355X": 8000, "H100": 3350, "H200": 4800}


def target_named(name: str) -> Target:
    try:
        return TARGETS[name.lower().replace("_", "")]
    except KeyError:
        raise UserError(f"Unknown target {name!r}. Use one of: {', '.join(TARGETS)}.") from None


def peak_gb_per_second(gpu: str) -> int | None:
    return next((peak for model, peak in PEAK_GB_PER_SECOND.items() if model in gpu.upper()), None)


def peak_tflops(gpu: str, bits: int | None = None) -> int | None:
    """The card's peak for inputs of that width (without one, its highest), or None if it is not known."""
    peaks = next((peaks for model, peaks in PEAK_TFLOPS.items() if model in gpu.upper()), {})
    return max(peaks.values(), default=None) if bits is None else peaks.get(bits)
