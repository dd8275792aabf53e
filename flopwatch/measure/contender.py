"""What the GPU worker is asked to check and time, and what it answers."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..build.artifact import Artifact
from ..check.outcome import Check
from ..gpu.telemetry import Conditions
from ..targets import Target


@dataclass(frozen=True)
class Contender:
    """A recorded artifact, a native launcher, or one of the case's baselines."""

    # Supplies the inputs and the reference.
    suite: Path
    case: str
    artifact: Artifact | None = None
    baseline: str | None = None
    # The autotuner's choices. None leaves them to the GPU.
    picks: tuple[int, ...] | None = None
    # Of a native launcher: what gives its process the right Triton and compiler settings.
    environment: dict[str, str] = field(default_factory=dict)
    plugins: tuple[str, ...] = ()

    @property
    def native(self) -> bool:
        return self.artifact is not None and self.artifact.native


class Trial(NamedTuple):
    """A contender's first run."""

    check: Check
    picks: tuple[int, ...] = ()
    rough_seconds: float = 0.0
    input_bytes: int = 0
    gpu_seconds: float = 0.0


class Vitals(NamedTuple):
    """The GPU under a load of its vendor's own."""

    conditions: Conditions
    noise: float
    processes: int | None


class Card(NamedTuple):
    """The GPU that a worker found."""

    target: Target
    address: str
    software: dict[str, str]
    stand_in: bool
