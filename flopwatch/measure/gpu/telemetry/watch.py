"""Reads the sensors while the GPU works, and sums up what they said."""

import statistics
import threading
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from .sensors import Telemetry

POLL_SECONDS = 0.01
# The GPU never gets through more work than this without a reading.
STALE_SECONDS = 0.1


class Progress(NamedTuple):
    """How far the GPU has come: the works that it has finished and their seconds, and the works that it was given."""

    finished: int
    seconds: float
    given: int


class SensorReading(NamedTuple):
    progress: Progress
    joules: float | None
    clock_mhz: float | None
    watts: float | None
    throttling: set[str] | None


class Conditions(NamedTuple):
    """Over some time. What the driver does not tell is None."""

    clock_mhz: float | None = None
    watts: float | None = None
    # Of one call.
    joules: float | None = None
    throttling: frozenset[str] | None = None

    @classmethod
    def mean(cls, parts: Sequence["Conditions | SensorReading"]) -> "Conditions":
        reasons = [part.throttling for part in parts if part.throttling is not None]
        return cls(
            _mean(part.clock_mhz for part in parts),
            _mean(part.watts for part in parts),
            _mean(part.joules for part in parts),
            frozenset().union(*reasons) if reasons else None,
        )


class SensorWatch:
    """Reads in a thread of its own, since a driver may take longer to answer than the GPU has work for."""

    def __init__(self, telemetry: Telemetry, progress: Callable[[], Progress]) -> None:
        self._telemetry, self._progress = telemetry, progress
        self._readings: list[SensorReading] = []
        self._is_done, self._reading = threading.Event(), threading.Lock()
        self._thread = threading.Thread(target=self._poll, daemon=True)

    def __enter__(self) -> "SensorWatch":
        self._telemetry.throttling()  # Forgets what came before.
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_done.set()
        self._thread.join()

    def keep_up(self) -> None:
        last = self._readings[-1].progress.seconds if self._readings else 0.0
        if self._progress().seconds - last > STALE_SECONDS:
            self._read()

    def conditions(self, works: range, call_seconds: float | None = None) -> Conditions:
        """While the GPU had those works and no others. Energy needs the seconds of one call among them."""
        readings = [r for r in self._readings if works.start <= r.progress.finished and r.progress.given <= works.stop]
        conditions, watts = Conditions.mean(readings), _watts_by_counter(readings)
        return conditions._replace(
            watts=watts or conditions.watts, joules=watts and call_seconds and watts * call_seconds
        )

    def _poll(self) -> None:
        while not self._is_done.wait(POLL_SECONDS):
            self._read()

    def _read(self) -> None:
        if self._reading.acquire(blocking=False):
            # The counter is read at the start of a call that may take milliseconds.
            ask, before = self._telemetry, self._progress()
            joules, clock_mhz, watts, throttling = ask.joules(), ask.clock_mhz(), ask.watts(), ask.throttling()
            progress = before._replace(given=self._progress().given)
            self._readings.append(SensorReading(progress, joules, clock_mhz, watts, throttling))
            self._reading.release()


def _watts_by_counter(readings: Sequence[SensorReading]) -> float | None:
    """NVIDIA's counter moves ten times a second, so only the readings that first show a new value count."""
    counted = [(each.progress.seconds, each.joules) for each in readings if each.joules is not None]
    steps = [now for before, now in pairwise(counted) if now[1] != before[1]]
    if len(dict(steps)) < 2 or any(now[1] < before[1] for before, now in pairwise(counted)):
        return None
    (start, first), (stop, last) = steps[0], steps[-1]
    return (last - first) / (stop - start)


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value]
    return statistics.fmean(known) if known else None
