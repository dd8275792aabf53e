"""The GPU architectures that flopwatch builds for. Each is one object, in its vendor's module."""

from ..core.errors import UserError
from . import amd, nvidia
from .target import Card, Target

__all__ = ["DEFAULT_TARGET", "TARGETS", "Target", "peak_gb_per_second", "peak_tflops", "target_named"]

TARGETS = {target.name: target for target in (*amd.ARCHITECTURES, *nvidia.ARCHITECTURES)}
DEFAULT_TARGET = "gfx950"


def target_named(name: str) -> Target:
    try:
        return TARGETS[name.lower().replace("_", "")]
    except KeyError:
        raise UserError(f"Unknown target {name!r}. Use one of: {', '.join(TARGETS)}.") from None


def peak_gb_per_second(gpu: str) -> int | None:
    return card.gb_per_second if (card := _card_named(gpu)) else None


def peak_tflops(gpu: str, bits: int | None = None) -> int | None:
    """The card's peak for inputs of that width (without one, its highest), or None if it is not known."""
    peaks = card.tflops if (card := _card_named(gpu)) else {}
    return max(peaks.values(), default=None) if bits is None else peaks.get(bits)


def _card_named(gpu: str) -> Card | None:
    return next((card for target in TARGETS.values() for card in target.cards if card.model in gpu.upper()), None)
