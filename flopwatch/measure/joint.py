"""Checks and times the workloads of a case together, and finds who is to blame when a worker dies."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from ..check.outcome import Check
from ..core.errors import log
from ..core.schema import POWER, Mark
from ..core.workers import Hung, WorkerError
from .client import GpuClient
from .gpu.lock import exclusive
from .gpu.telemetry import Conditions
from .layout import layouts
from .protocol import COPIES, Session, Timed, Turn
from .trace import Trace
from .workload import FirstRun, Workload

ATTEMPTS = 3
RETRY_SECONDS = 2.0
# The halves of a sustained block on a healthy GPU differ by up to a tenth, as the power controller swings.
UNSETTLED = 1.25
# After a crash, each side runs this many samples alone.
SUSPECT_SAMPLES = 50

# Takes the measurements, given a session, the indices of the workloads that are its sides, and the GPU seconds so far.
Measure = Callable[[Session, list[int], float], None]


@dataclass
class Entrant:
    """A workload, and how it has fared."""

    workload: Workload
    first_run: FirstRun
    trace: Trace | None = None

    @property
    def passed(self) -> bool:
        return self.first_run.check.status == "ok"

    def fail(self, error: WorkerError) -> None:
        self.first_run = self.first_run._replace(check=Check("failed", str(error)))

    def give_up_graphs(self) -> None:
        self.workload = replace(self.workload, captured=False)


class JointTiming:
    """The first `kernels` workloads are the point. The rest are run only if one of those passes its check."""

    def __init__(self, gpu: GpuClient, workloads: Sequence[Workload], kernels: int) -> None:
        assert gpu.card is not None
        self._gpu, self._card, self._workloads, self._kernels = gpu, gpu.card, workloads, kernels
        # A native launcher cannot be captured, and what is compared must be timed alike.
        self._uses_graphs = not any(workload.native for workload in workloads)
        self.entrants: list[Entrant] = []
        self.gpu_seconds = 0.0
        self._marks: set[Mark] = set()

    @property
    def marks(self) -> set[Mark]:
        lost_graphs = self._uses_graphs and any(each.passed and not each.workload.captured for each in self.entrants)
        return self._marks | ({"no_graph"} if lost_graphs else set())

    def run(self, measure: Measure) -> None:
        with exclusive(self._card.address):
            for workload in self._workloads:
                if len(self.entrants) >= self._kernels and not self._has_kernel():
                    break
                self.entrants.append(self._enter(workload))
            spent = self.gpu_seconds = sum(each.first_run.gpu_seconds for each in self.entrants)
            for attempt in range(1, ATTEMPTS + 1):
                self._time_survivors(measure, spent)
                if not self._marks or attempt == ATTEMPTS:
                    break
                case = self._workloads[0].case.name
                log.warning("The GPU was %s, so %s is timed again.", " and ".join(sorted(self._marks)), case)
                time.sleep(RETRY_SECONDS)
            self._gpu.clear()

    def _has_kernel(self) -> bool:
        return any(each.passed for each in self.entrants[: self._kernels])

    def _enter(self, workload: Workload) -> Entrant:
        """Sides keep to the pick of the side before, unless they have reason not to."""
        before = next((each for each in reversed(self.entrants) if each.passed), None)
        workload = workload.favouring(before.workload.label(before.first_run.tuning.picks) if before else None)
        workload = replace(workload, captured=self._uses_graphs)
        first_run = self._first_run(workload)
        if first_run.suspects_graph and workload.captured:
            workload = replace(workload, captured=False)
            first_run = self._first_run(workload)
        return Entrant(replace(workload, picks=first_run.tuning.picks), first_run)

    def _first_run(self, workload: Workload) -> FirstRun:
        try:
            first_run = self._gpu.call(workload, "first_run", workload)
        except WorkerError as error:
            # A hang is not tried again, which would take as long once more.
            return FirstRun(Check("failed", str(error)), suspects_graph=not isinstance(error, Hung))
        if first_run.is_spoilt:
            self._gpu.worker_of(workload).close()
        return first_run

    def _time_survivors(self, measure: Measure, spent: float) -> None:
        """Each pass ends in a measurement, or with fewer workloads or fewer graphs."""
        while self._has_kernel():
            alive = [index for index, each in enumerate(self.entrants) if each.passed]
            sides = [self.entrants[index] for index in alive]
            builds = [side for side in sides if side.workload.baseline is None]
            if not all(side.workload.captured for side in builds):
                for side in builds:
                    side.give_up_graphs()
            try:
                session = self._stage(sides)
                busy = self._gpu.is_busy()
                measure(session, alive, spent)
                self._marks = _marks(session.traces, busy or self._gpu.is_busy())
            except WorkerError as error:
                self._blame(sides, error)
                continue
            self.gpu_seconds += session.gpu_seconds
            for side, trace in zip(sides, session.traces, strict=True):
                side.trace = trace
            return

    def _stage(self, sides: list[Entrant]) -> Session:
        gpu, workloads = self._gpu, [side.workload for side in sides]
        workers = list(map(gpu.worker_of, workloads))
        plans = layouts([side.first_run.cost for side in sides], self._card.target.rotation_bytes)

        def run_together(turns: list[Turn]) -> Timed:
            return gpu.call(workloads[turns[0].side], "run", turns, takes_seconds=sum(turn.seconds for turn in turns))

        def run(turns: Sequence[Turn]) -> Timed:
            parts = [run_together(list(each)) for _, each in groupby(turns, lambda turn: workers[turn.side])]
            taken = [each for part in parts for each in part.turns]
            return Timed(taken, sum(part.gpu_seconds for part in parts), Conditions.mean([p.conditions for p in parts]))

        return Session(run, [gpu.call(each, "stage", side, each, plans[side]) for side, each in enumerate(workloads)])

    def _blame(self, sides: list[Entrant], error: WorkerError) -> None:
        """The sides that also die alone, or else all of them. Graphs are suspected before kernels."""
        errors = [(side, own_error) for side in sides if (own_error := self._error_alone(side))]
        captured = [side for side in sides if side.workload.captured]
        for side, reason in errors or [(side, error) for side in captured or sides]:
            if side.workload.captured:
                side.give_up_graphs()
            else:
                side.fail(reason)

    def _error_alone(self, side: Entrant) -> WorkerError | None:
        try:
            self._stage([side])
            self._gpu.call(side.workload, "run", [Turn(0, number % COPIES) for number in range(SUSPECT_SAMPLES)])
        except WorkerError as error:
            return error
        return None


def _marks(traces: Sequence[Trace], busy: bool) -> set[Mark]:
    conditions = Conditions.mean([each for trace in traces for each in (trace.while_paired, trace.conditions)])
    marks: dict[Mark, bool] = {
        "busy": busy,
        "throttled": any(reason != POWER for reason in conditions.throttling or ()),
        "unsettled": any(_drift(block.windows) > UNSETTLED for trace in traces for block in trace.blocks),
    }
    return {mark for mark, applies in marks.items() if applies}


def _drift(seconds: Sequence[float]) -> float:
    half = len(seconds) // 2
    medians = [statistics.median(part) for part in (seconds[:half], seconds[half:])] if half else [1.0]
    return max(medians) / min(medians)
