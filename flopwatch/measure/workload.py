"""What the GPU worker is asked to check and time, and what it answers."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from ..build.artifact import Artifact, CaseInfo
from ..check.outcome import Check
from ..core.schema import Figure
from ..core.settings import DEFAULT_FLOOR
from ..suites.finding import SuiteKind, kind_of_suite
from ..targets import Target
from .gpu.telemetry import Conditions
from .layout import CallCost

# About this many calls check a workload and find its cost.
FIRST_RUN_CALLS = 8
# For each autotuned launch, which of its configurations is meant.
Picks = tuple[int, ...]


class TuningRules(NamedTuple):
    figure: Figure = Figure.AUTO
    floor: float = DEFAULT_FLOOR
    # The labels of earlier picks. All reach the final, and the first stays unless it is beaten by the floor.
    favourites: tuple[str, ...] = ()


class Tuning(NamedTuple):
    picks: Picks = ()
    # The other finalists by label, each with its throughput against the winner's as a fraction.
    runners_up: dict[str, float] | None = None
    gpu_seconds: float = 0.0


@dataclass(frozen=True)
class Workload:
    """A recorded artifact, a native launcher, or one of the case's baselines."""

    # Supplies the inputs and the reference.
    suite: Path
    case: CaseInfo
    artifact: Artifact | None = None
    baseline: str | None = None
    # The autotuner's choices. None leaves them to the GPU.
    picks: Picks | None = None
    tuning_rules: TuningRules = field(default_factory=TuningRules)
    # Whether its samples are graphs, which leaves Python's time out.
    captured: bool = True
    # Another suite with equal inputs, on whose buffers it is timed.
    buffers_from: Path | None = None
    # Whether its inputs must have the very values that a recording saw.
    draws_alike: bool = False
    # Of a native launcher: what gives its process the right Triton and compiler settings.
    environment: dict[str, str] = field(default_factory=dict)
    plugins: tuple[str, ...] = ()
    # It is for a live run, which patches Triton and so has a process of its own.
    live: bool = False

    @property
    def native(self) -> bool:
        return self.artifact is not None and self.artifact.native

    @property
    def has_more_tensors(self) -> bool:
        """Beside the case's inputs: those that a recipe keeps, or a script's own."""
        problem = self.artifact and self.artifact.problem
        return bool(problem.recipe.kept) if problem else kind_of_suite(self.suite) is SuiteKind.SCRIPT

    def label(self, picks: Picks) -> str | None:
        return self.artifact.problem.recipe.label(picks) if self.artifact and self.artifact.problem else None

    def favouring(self, label: str | None) -> "Workload":
        rules = self.tuning_rules
        return replace(self, tuning_rules=rules._replace(favourites=(*rules.favourites, label))) if label else self


class FirstRun(NamedTuple):
    """A workload's first run, which checks it and finds roughly how long it takes."""

    check: Check
    tuning: Tuning = Tuning()
    cost: CallCost = CallCost()
    # The GPU has faulted, so this worker cannot use it again.
    is_spoilt: bool = False
    # A graph may be to blame for its failure.
    suspects_graph: bool = False
    # Why the recording does not hold on this GPU.
    strayed: str | None = None

    @property
    def gpu_seconds(self) -> float:
        return self.tuning.gpu_seconds + FIRST_RUN_CALLS * self.cost.seconds


class GpuHealth(NamedTuple):
    """The GPU under a load of its vendor's own."""

    conditions: Conditions
    noise: float
    processes: int | None


class FoundGpu(NamedTuple):
    """The GPU that a worker found."""

    target: Target
    address: str
    software: dict[str, str]
    stand_in: bool
