"""Running installers and builds, with their output kept for the error message."""

import importlib.util
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..core.errors import UserError

UPSTREAM = "https://github.com/triton-lang/triton"
TAIL_BYTES = 3000


class Unbuildable(UserError):
    """The SPEC names a Triton, but downloading or building it failed."""


def run_logged(
    command: Sequence[str | Path], scratch: Path, failure: str, cwd: Path | None = None, env: Mapping[str, str] = {}
) -> None:
    """Raises Unbuildable with `failure` and the end of the output. Temporary files go to `scratch`."""
    with (scratch / "log").open("w+b") as output:
        status = subprocess.call(
            command,
            cwd=cwd or scratch,
            env={**os.environ, "TMPDIR": str(scratch), **env},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
        if status:
            output.seek(max(0, output.seek(0, os.SEEK_END) - TAIL_BYTES))
            tail = output.read().decode(errors="replace").strip() or "(nothing)"
            raise Unbuildable(f"{failure}\nThe command exited with status {status}. Its output ends:\n{tail}")


def install(requirement: str | Path, out: Path, scratch: Path, failure: str, options: Sequence[str] = ()) -> None:
    """Installs one package into `out`, from the index that the user's pip or uv is set up for, or from a path."""
    wheels_only = [] if isinstance(requirement, Path) else ["--only-binary", ":all:"]
    command = [*_installer(), "--no-deps", *wheels_only, *options, "--target", out, requirement]
    run_logged(command, scratch, failure, cwd=Path.cwd())


def compile_bytecode(package: Path) -> None:
    """Saves each worker from compiling. A file that will not compile is left for the import to report."""
    subprocess.call([sys.executable, "-I", "-m", "compileall", "-qq", package])


def _installer() -> list[str]:
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip", "install", "--no-input", "--no-user", "--no-compile"]
    if uv := shutil.which("uv"):
        return [uv, "pip", "install", "--python", sys.executable, "--link-mode", "copy"]
    raise UserError(f"Fetching a Triton needs pip or uv, and there is neither. Run: {sys.executable} -m ensurepip")
