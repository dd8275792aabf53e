"""Checks and times the workloads of a case through GPU workers, and finds who is to blame when one dies."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any

from ..check.outcome import Check
from ..core.errors import log
from ..core.files import digest_of
from ..core.schema import Mark
from ..core.workers import Worker, WorkerError
from .gpu.lock import exclusive
from .gpu.presence import may_have_gpu
from .gpu.telemetry import POWER
from .protocol import COPIES, Session, Timed, Trace, Turn, layouts
from .workload import FirstRun, FoundGpu, Workload

JOBS = f"{__package__}.jobs"
ATTEMPTS = 3
RETRY_SECONDS = 2.0
# The halves of a sustained block on a healthy GPU differ by up to a tenth, as the power controller swings.
UNSETTLED = 1.25
# After a crash, each side runs this many samples alone.
SUSPECT_SAMPLES = 50

# Takes the measurements, given a session and the indices of the workloads that are its sides.
Measure = Callable[[Session, list[int]], None]


@dataclass
class WorkloadResult:
    first_run: FirstRun
    trace: Trace | None = None

    @property
    def passed(self) -> bool:
        return self.first_run.check.status == "ok"

    def fail(self, error: WorkerError) -> None:
        self.first_run = self.first_run._replace(check=Check("failed", str(error)))


@dataclass
class JointTiming:
    # One for each workload.
    outcomes: list[WorkloadResult]
    marks: set[Mark] = field(default_factory=set)
    gpu_seconds: float = 0.0


class GpuClient:
    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self._workers: dict[str, Worker] = {}

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()

    @cached_property
    def found(self) -> FoundGpu | str:
        """The GPU, or why there is none."""
        if not may_have_gpu():
            return "There is no GPU here."
        try:
            found = self.call(None, "describe")
        except WorkerError as error:
            found = f"The GPU cannot be opened. {error}"
        if isinstance(found, str):
            log.warning("%s", found)
            self.close()
        return found

    @property
    def card(self) -> FoundGpu | None:
        return None if isinstance(self.found, str) else self.found

    def check_and_time(self, workloads: Sequence[Workload], kernels: int, measure: Measure) -> JointTiming:
        """Checks each, then times those that passed. The first `kernels` are the point; the rest need one of them."""
        assert self.card is not None
        captured = not any(workload.native for workload in workloads)
        with exclusive(self.card.address):
            joint = JointTiming([self._first_run(workload, captured) for workload in workloads[:kernels]])
            if any(outcome.passed for outcome in joint.outcomes):
                joint.outcomes += [self._first_run(workload, captured) for workload in workloads[kernels:]]
            joint.gpu_seconds = sum(outcome.first_run.gpu_seconds for outcome in joint.outcomes)
            picked = [replace(c, picks=o.first_run.picks) for c, o in zip(workloads, joint.outcomes, strict=False)]
            for attempt in range(1, ATTEMPTS + 1):
                self._time_survivors(picked, kernels, joint, measure)
                if not joint.marks or attempt == ATTEMPTS:
                    break
                log.warning("The GPU was %s, so %s is timed again.", " and ".join(sorted(joint.marks)), picked[0].case)
                time.sleep(RETRY_SECONDS)
            self._clear()
        return joint

    def call(self, workload: Workload | None, job: str, *args: Any) -> Any:
        """After any failure the worker is replaced: a GPU fault spoils its process for good."""
        worker = self._worker(workload)
        try:
            return worker.call(f"{JOBS}:{job}", *args, seconds=self.timeout)
        except WorkerError:
            worker.close()
            raise

    def _worker(self, workload: Workload | None) -> Worker:
        environment, plugins = (workload.environment, workload.plugins) if workload else ({}, ())
        key = digest_of(bool(workload and workload.native), environment, plugins)
        return self._workers.setdefault(key, Worker(environment))

    def _first_run(self, workload: Workload, captured: bool) -> WorkloadResult:
        try:
            first_run = self.call(workload, "first_run", workload, captured)
        except WorkerError as error:
            return WorkloadResult(FirstRun(Check("failed", str(error))))
        if first_run.is_spoilt:
            self._worker(workload).close()
        return WorkloadResult(first_run)

    def _time_survivors(self, workloads: list[Workload], kernels: int, joint: JointTiming, measure: Measure) -> None:
        """Each pass ends in a measurement, or with fewer workloads."""
        while any(outcome.passed for outcome in joint.outcomes[:kernels]):
            alive = [index for index, outcome in enumerate(joint.outcomes) if outcome.passed]
            sides, outcomes = [workloads[i] for i in alive], [joint.outcomes[i] for i in alive]
            try:
                session = self._stage(sides, outcomes)
                busy = self._is_busy()
                measure(session, alive)
                joint.marks = _marks(session.traces, busy or self._is_busy())
            except WorkerError as error:
                self._blame(sides, outcomes, error)
                continue
            joint.gpu_seconds += session.gpu_seconds
            for outcome, trace in zip(outcomes, session.traces, strict=True):
                outcome.trace = trace
            return

    def _stage(self, sides: list[Workload], outcomes: list[WorkloadResult]) -> Session:
        assert self.card is not None
        native = any(side.native for side in sides)
        rough = [outcome.first_run.rough_seconds for outcome in outcomes]
        plans = layouts(rough, max(o.first_run.input_bytes for o in outcomes), self.card.target.rotation_bytes)
        for number, (side, plan) in enumerate(zip(sides, plans, strict=True)):
            self.call(side, "stage", number, side, plan, not native)

        def run(turns: Sequence[Turn]) -> Timed:
            stretches = [list(group) for _, group in groupby(turns, lambda turn: self._worker(sides[turn.side]))]
            parts = [self.call(sides[stretch[0].side], "run", stretch) for stretch in stretches]
            seconds = [value for part in parts for value in part.seconds]
            return Timed(seconds, sum(part.gpu_seconds for part in parts), parts[-1].conditions)

        return Session(run, [seconds * plan.calls for seconds, plan in zip(rough, plans, strict=True)], native)

    def _blame(self, sides: list[Workload], outcomes: list[WorkloadResult], error: WorkerError) -> None:
        """Fails the sides that also die alone, or else all of them."""
        for side, outcome in zip(sides, outcomes, strict=True):
            try:
                self._stage([side], [outcome])
                self.call(side, "run", [Turn(0, number % COPIES) for number in range(SUSPECT_SAMPLES)])
            except WorkerError as own_error:
                outcome.fail(own_error)
        if all(outcome.passed for outcome in outcomes):
            for outcome in outcomes:
                outcome.fail(error)

    def _is_busy(self) -> bool:
        return self.call(None, "is_busy", max(sum(worker.running for worker in self._workers.values()), 1))

    def _clear(self) -> None:
        for worker in self._workers.values():
            try:
                if worker.running:
                    worker.call(f"{JOBS}:clear", seconds=self.timeout)
            except WorkerError:
                worker.close()


def _marks(traces: Sequence[Trace], busy: bool) -> set[Mark]:
    marks: dict[Mark, bool] = {
        "busy": busy,
        "throttled": any(trace.conditions.throttling - {POWER} for trace in traces),
        "unsettled": any(_drift(trace.sustained) > UNSETTLED for trace in traces),
    }
    return {mark for mark, applies in marks.items() if applies}


def _drift(seconds: Sequence[float]) -> float:
    half = len(seconds) // 2
    medians = [statistics.median(part) for part in (seconds[:half], seconds[half:])] if half else [1.0]
    return max(medians) / min(medians)
