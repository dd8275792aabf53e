"""What can be asked of a GPU, whoever made it."""

import statistics
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")

POLL_SECONDS = 0.05
# Any kernel worth timing meets the power cap. The other reasons mean that the machine is unwell.
POWER = "power"


@dataclass
class Conditions:
    """Each is stored as the field of Timing that has its name."""

    clock_mhz: float | None = None
    watts: float | None = None
    throttling: set[str] = field(default_factory=set)


class Telemetry:
    """Knows nothing. The subclasses ask a vendor's management library."""

    def clock_mhz(self) -> float | None:
        return None

    def watts(self) -> float | None:
        return None

    def joules(self) -> float | None:
        """The energy counter, which starts anywhere and moves in steps."""
        return None

    def throttling(self) -> set[str]:
        """Why the clock is lowered now, or was since the last call."""
        return set()

    def processes(self) -> int | None:
        return None

    def busy_percent(self) -> float | None:
        return None

    def partition(self) -> str | None:
        return None

    def versions(self) -> dict[str, str]:
        return {}

    @contextmanager
    def watching(self) -> Iterator[Conditions]:
        """The conditions are filled in when the block ends."""
        conditions, done = Conditions(), threading.Event()
        readings: list[tuple[float | None, float | None]] = []

        def poll() -> None:
            self.throttling()
            while not done.wait(POLL_SECONDS):
                readings.append((self.clock_mhz(), self.watts()))
                conditions.throttling |= self.throttling()

        thread = threading.Thread(target=poll, daemon=True)
        thread.start()
        try:
            yield conditions
        finally:
            done.set()
            thread.join()
        conditions.throttling |= self.throttling()
        readings = readings or [(self.clock_mhz(), self.watts())]
        conditions.clock_mhz = _mean([clock for clock, _ in readings if clock])
        conditions.watts = _mean([watts for _, watts in readings if watts])


def attempt(ask: Callable[[], T]) -> T | None:
    """A measurement never fails for want of telemetry. Both libraries raise all sorts, amdsmi even on import."""
    try:
        return ask()
    except Exception:
        return None


def number(ask: Callable[[], Any]) -> float | None:
    return attempt(lambda: float(ask()))


def _mean(values: list[float]) -> float | None:
    return round(statistics.fmean(values), 1) if values else None
