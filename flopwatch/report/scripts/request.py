"""What a worker is told of a fault, and what it answers."""

from pathlib import Path
from typing import NamedTuple

from ...build.crash import Crash
from ...targets import Target


class Request(NamedTuple):
    suite: Path
    case: str
    target: Target
    # The configuration's environment variables.
    variables: dict[str, str]
    # Either the compiler crashed, or the binaries went wrong in the autotune configurations with these labels.
    crash: Crash | None
    picks: tuple[str, ...]
    # The coarsest type that the code rounds to.
    rounding: str | None
    # For the script's heading: a verb for what its kernels do, and lines of comment.
    symptom: str
    remarks: list[str]
    # From the old side's, which is all that is known to be amiss.
    outputs_differ: bool = False


class Draft(NamedTuple):
    text: str = ""
    # Why there is no text.
    obstacle: str | None = None
