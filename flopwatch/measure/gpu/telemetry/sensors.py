"""What can be asked of a GPU, whoever made it."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class Telemetry:
    """Knows nothing. The subclasses ask a vendor's management library."""

    def clock_mhz(self) -> float | None:
        return None

    def watts(self) -> float | None:
        return None

    def joules(self) -> float | None:
        """The energy counter, which starts anywhere and moves in steps."""
        return None

    def throttling(self) -> set[str] | None:
        """Why the clock is lowered now, or was since the last call. None if the power cap would not show."""
        return None

    def processes(self) -> int | None:
        return None

    def busy_percent(self) -> float | None:
        return None

    def partition(self) -> str | None:
        return None

    def versions(self) -> dict[str, str]:
        return {}


def attempt(ask: Callable[[], T]) -> T | None:
    """A measurement never fails for want of telemetry. Both libraries raise all sorts, amdsmi even on import."""
    try:
        return ask()
    except Exception:
        return None


def number(ask: Callable[[], Any]) -> float | None:
    return attempt(lambda: float(ask()))
