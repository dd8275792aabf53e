"""Keeps the GPU fed and times each work between two events, with a bounded amount in flight."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from .driver import Driver, Handle
from .telemetry.watch import Progress

Work = Callable[[], object]

# ROCm has crashed on many queued graphs (ROCm/clr#279). These still outlast a pause of the host.
MOST_WORKS, MOST_CALLS, MOST_SECONDS = 32, 512, 0.05
# Events resolve about half a microsecond.
LEAST_SECONDS = 5e-7


class _InFlight(NamedTuple):
    end: Handle
    calls: int
    seconds: float


class WorkQueue:
    def __init__(self, driver: Driver, stream: int, spare_events: list[Handle]) -> None:
        self._driver, self._stream, self._spare = driver, stream, spare_events
        self._in_flight: deque[_InFlight] = deque()
        self._start = self._record()
        # Of each finished work.
        self.seconds: list[float] = []
        self.progress = Progress(0, 0.0, 0)

    def put(self, work: Work, calls: int = 1, rough_seconds: float = 0.0) -> None:
        self.progress = self.progress._replace(given=self.progress.given + 1)
        work()
        # The GPU has this work to go on with, so it is not kept waiting.
        while self._in_flight and self._is_full(calls, rough_seconds):
            self._finish_oldest()
        self._in_flight.append(_InFlight(self._record(), calls, rough_seconds))

    def drain(self) -> list[float]:
        """Waits for all, and ends the queue's use."""
        while self._in_flight:
            self._finish_oldest()
        self._spare.append(self._start)
        return self.seconds

    def _is_full(self, calls: int, seconds: float) -> bool:
        return (
            len(self._in_flight) + 1 >= MOST_WORKS
            or sum(each.calls for each in self._in_flight) + 2 * calls > MOST_CALLS
            or sum(each.seconds for each in self._in_flight) + seconds > MOST_SECONDS
        )

    def _record(self) -> Handle:
        event = self._spare.pop() if self._spare else self._driver.new_event()
        self._driver.call("EventRecord", event, self._stream)
        return event

    def _finish_oldest(self) -> None:
        end = self._in_flight.popleft().end
        self._driver.call("EventSynchronize", end)
        self.seconds.append(max(self._driver.seconds_between(self._start, end), LEAST_SECONDS))
        self._spare.append(self._start)
        self._start = end
        self.progress = Progress(len(self.seconds), self.progress.seconds + self.seconds[-1], self.progress.given)
