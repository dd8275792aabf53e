"""What the GPU worker is asked to check and time, and what it answers."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..build.artifact import Artifact
from ..check.outcome import Check
from ..targets import Target
from .gpu.telemetry import Conditions


@dataclass(frozen=True)
class Workload:
    """A recorded artifact, a native launcher, or one of the case's baselines."""

    # Supplies the inputs and the reference.
    suite: Path
    case: str
    artifact: Artifact | None = None
    baseline: str | None = None
    # The autotuner's choices. None leaves them to the GPU.
    picks: tuple[int, ...] | None = None
    # Another suite with equal inputs, on whose buffers it is timed.
    buffers_from: Path | None = None
    # Of a native launcher: what gives its process the right Triton and compiler settings.
    environment: dict[str, str] = field(default_factory=dict)
    plugins: tuple[str, ...] = ()

    @property
    def native(self) -> bool:
        return self.artifact is not None and self.artifact.native


class FirstRun(NamedTuple):
    """A workload's first run, which checks it and finds roughly how long it takes."""

    check: Check
    picks: tuple[int, ...] = ()
    rough_seconds: float = 0.0
    input_bytes: int = 0
    gpu_seconds: float = 0.0
    # The GPU has faulted, so this worker cannot use it again.
    is_spoilt: bool = False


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
