"""What is to be built, and what was."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..core.schema import TritonInfo
from ..core.settings import Config
from ..targets.target import Target
from ..tritons.installation import Triton, installed_id
from ..tritons.provider import Provider
from ..tritons.specs import INSTALLED
from .artifact import Artifact, CaseInfo


class Order(NamedTuple):
    """One build to make."""

    suite: Path
    case: CaseInfo
    target: Target
    triton: Triton
    config: Config


@dataclass(frozen=True)
class Build:
    suite: Path
    case: CaseInfo
    target: str
    triton: TritonInfo
    config: Config
    artifact: Artifact
    # False if it came from the cache or a bundle.
    compiled: bool = False
    # Gives a process this Triton and configuration. None if the build came from a bundle.
    environment: dict[str, str] | None = field(default=None, repr=False)
    # The files that it read, by their paths in the working tree.
    read: tuple[Path, ...] = field(default=(), repr=False)

    @property
    def series(self) -> tuple[str, str, str]:
        return self.case.name, self.target, self.config.name

    @property
    def code_hash(self) -> str | None:
        return self.artifact.problem.code_hash if self.artifact.problem else None

    @property
    def check_hash(self) -> str | None:
        return self.artifact.problem.check_hash if self.artifact.problem else None

    @property
    def small_hash(self) -> tuple[str, str] | None:
        """Of the recipe and the check on the small inputs, which only the emulator uses."""
        small = self.artifact.small
        return (small.code_hash, small.check_hash) if small else None

    @property
    def assertions_hash(self) -> str | None:
        """A file's own assertions may turn on any of the user's code that ran, not only on what was recorded."""
        return self.artifact.files_hash if self.case.asserts else None

    @property
    def has_installed_triton(self) -> bool:
        return self.triton.id == installed_id()

    @property
    def has_own_triton(self) -> bool:
        """A bundle holds none."""
        return self.environment is not None or self.has_installed_triton

    @property
    def can_run_live(self) -> bool:
        """A test's recorded binaries can be launched under any Triton."""
        return self.has_own_triton or bool(self.case.is_test and self.artifact.problem and installed_id())

    def live_environment(self) -> dict[str, str]:
        """As `environment`. A build from a bundle gets the installed Triton."""
        if self.environment is not None:
            return self.environment
        return Provider().get(INSTALLED).environment(self.target) | (
            self.config.variables if self.has_own_triton else {}
        )

    def same_as(self, other: "Build") -> bool:
        """Equal machine code, recipe, inputs and check."""
        return self.code_hash is not None and (self.code_hash, self.check_hash) == (other.code_hash, other.check_hash)
