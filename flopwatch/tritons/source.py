"""Building a commit of Triton, in a checkout of our own."""

import re
import shlex
import shutil
import sys
from pathlib import Path

from ..core.errors import log
from .installation import holds_triton, import_environment
from .mirror import Mirror
from .tools import Unbuildable, install, run_logged

OUT = "{out}"
# A character after a backslash, a quoted stretch, or a bare placeholder.
_SHELL_PART = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|\{out\}""", re.DOTALL)


def build(
    mirror: Mirror, commit: str, command: str | None, out: Path, scratch: Path, minutes: float | None = None
) -> None:
    log.info("Building Triton at %s.", commit[:12])
    checkout = scratch / "checkout"
    mirror.check_out(commit, checkout)
    failure = f"Triton at {commit[:12]} did not build."
    if command:
        run_logged(["/bin/sh", "-c", fill_in(command, out)], scratch, failure, cwd=checkout)
    else:
        install(_project(checkout, failure), out, scratch, failure)
    _copy_linked_files(out, out.parent.resolve())
    if not holds_triton(out):
        raise Unbuildable(f"{failure} The build has to leave triton/__init__.py in {OUT}, and left none.")
    failure = f"Triton at {commit[:12]} built, but cannot be imported."
    run_logged([sys.executable, "-c", "import triton"], scratch, failure, env=import_environment(out))


def fill_in(command: str, out: Path) -> str:
    """Puts the path for {out} as one word, whether or not the placeholder stands in quotes."""

    def replace(part: re.Match[str]) -> str:
        quote = part[0][0] if part[0][0] in "'\"" else ""
        return part[0].replace(OUT, f"{quote}{shlex.quote(str(out))}{quote}")

    return _SHELL_PART.sub(replace, command)


def _project(checkout: Path, failure: str) -> Path:
    # setup.py moved from python/ to the top between 3.3 and 3.4. The top had a pyproject.toml before, for linters.
    for folder in (checkout, checkout / "python"):
        if (folder / "setup.py").is_file():
            return folder
    if (checkout / "pyproject.toml").is_file():
        return checkout
    raise Unbuildable(f"{failure} It has no setup.py or pyproject.toml. Say how to build it with --build-command.")


def _copy_linked_files(folder: Path, stage: Path) -> None:
    """Links into the checkout would dangle once it is gone. Links to elsewhere stay as they are."""
    for path in list(folder.iterdir()):
        if path.is_symlink() and path.exists():
            target = path.resolve()
            if not target.is_relative_to(stage):
                path.unlink()
                path.symlink_to(target)  # Directly, in case it went by way of the checkout.
            elif not path.parent.resolve().is_relative_to(target):
                path.unlink()
                _copy(target, path)
        if path.is_dir() and not path.is_symlink():
            _copy_linked_files(path, stage)


def _copy(source: Path, copy: Path) -> None:
    if source.is_file():
        shutil.copy2(source, copy)
        return
    copy.mkdir()
    for child in source.iterdir():
        if child.is_dir() and source.is_relative_to(child.resolve()):
            continue
        (copy / child.name).symlink_to(child)
