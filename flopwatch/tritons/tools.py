"""Running installers and builds, with their output kept for the error message. None of them outlives flopwatch."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from ..core.errors import UserError
from ..core.files import MIB
from ..core.text import without_password

UPSTREAM = "https://github.com/triton-lang/triton"
TAIL_CHARS = 3000
_READ_BYTES = 16 * MIB
_GUARD = (sys.executable, "-I", "-S", Path(__file__).with_name("guard.py"))
_COMPILER_ERROR = re.compile(r"\S{1,300}:\d+:\d+: (?:fatal )?error: .{1,300}")
_REMEDIES = {
    r"No space left on device": "The disk is full. Run `flopwatch cache prune`, or move the cache by FLOPWATCH_CACHE.",
    r"Killed signal|unable to execute command: Killed|signal 9 \[Killed\]|FAILED: \[code=137\]": (
        "A compiler was killed, most likely for want of memory. Set MAX_JOBS lower."
    ),
}


class Unbuildable(UserError):
    """The SPEC names a Triton, but downloading or building it failed."""


@dataclass(frozen=True)
class TimeLimit:
    """Shared by all the commands of one build."""

    minutes: float
    start: float = field(default_factory=time.monotonic)

    @property
    def seconds_left(self) -> float:
        return self.start + 60 * self.minutes - time.monotonic()


def run_logged(
    command: Sequence[str | Path],
    scratch: Path,
    failure: str,
    cwd: Path | None = None,
    env: Mapping[str, str] = {},
    limit: TimeLimit | None = None,
) -> None:
    """Raises Unbuildable with `failure` and the end of the output. Temporary files go to `scratch`."""
    with (scratch / "log").open("w+b") as output:
        guard = subprocess.Popen(
            [*_GUARD, *command],
            cwd=cwd or scratch,
            env={**os.environ, "TMPDIR": str(scratch), **env},
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            # So that it survives a signal to our process group, and can do its work.
            start_new_session=True,
        )
        try:
            if not (status := guard.wait(limit.seconds_left if limit else None)):
                return
            ending = f"The command exited with status {status}."
        except subprocess.TimeoutExpired:
            assert limit
            ending = (
                f"It was stopped at its limit of {limit.minutes:g} minutes. Raise build_minutes in flopwatch.toml, or "
                "use a larger machine. With ccache installed, another try starts from what this one compiled."
            )
        finally:
            guard.communicate()  # Closes its input, and waits until all that it started is dead.
        raise Unbuildable(f"{without_password(failure)}\n{ending} {_gist(output)}")


def install(requirement: str | Path, out: Path, scratch: Path, failure: str) -> None:
    """Installs one package into `out`, from the index that the user's pip or uv is set up for, or from a path."""
    wheels_only = [] if isinstance(requirement, Path) else ["--only-binary", ":all:"]
    command = [*installer(), "--no-deps", *wheels_only, "--target", out, requirement]
    run_logged(command, scratch, failure, cwd=Path.cwd())


def compile_bytecode(package: Path) -> None:
    """Saves each worker from compiling. A file that will not compile is left for the import to report."""
    subprocess.call([sys.executable, "-I", "-m", "compileall", "-qq", package])


def installer(python: Path | None = None) -> list[str]:
    """The command that installs for this Python, or for another that needs no pip of its own."""
    if importlib.util.find_spec("pip"):
        other = ["--python", str(python)] if python else []
        return [sys.executable, "-m", "pip", *other, "install", "--no-input", "--no-user", "--no-compile"]
    if uv := shutil.which("uv"):
        return [uv, "pip", "install", "--python", str(python or sys.executable), "--link-mode", "copy"]
    raise UserError(f"Fetching a Triton needs pip or uv, and there is neither. Run: {sys.executable} -m ensurepip")


def _gist(output: IO[bytes]) -> str:
    """The end of the output, after any cause that lies further up: pip ends with a long traceback of its own."""
    output.seek(max(0, output.seek(0, os.SEEK_END) - _READ_BYTES))
    # Before it is cut, or half an address could keep its password.
    text = without_password(output.read().decode(errors="replace")).strip()
    tail = text[-TAIL_CHARS:] or "(nothing)"
    causes = [remedy for sign, remedy in _REMEDIES.items() if re.search(sign, text)]
    errors = (_COMPILER_ERROR.search(line) for line in text.splitlines() if "error: " in line)
    if (first := next(filter(None, errors), None)) and first[0] not in tail:
        causes.append(f"The first error is:\n{first[0]}")
    return "\n".join([*causes, f"Its output ends:\n{tail}"])
