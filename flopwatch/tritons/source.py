"""Building a commit of Triton, in a checkout of our own."""

import os
import re
import shlex
import shutil
import sys
import tomllib
import venv
from collections.abc import Collection
from pathlib import Path

from ..core.errors import log
from .installation import holds_triton, import_environment
from .lean import lean_variables
from .memory import available_bytes
from .mirror import Mirror
from .tools import TimeLimit, Unbuildable, installer, run_logged
from .workshop import open_workshop

OUT = "{out}"
# Half of what GitHub gives a job on a hosted runner.
DEFAULT_MINUTES = 180
# A character after a backslash, a quoted stretch, or a bare placeholder.
_SHELL_PART = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|\{out\}""", re.DOTALL)


def build(
    mirror: Mirror, commit: str, command: str | None, out: Path, scratch: Path, minutes: float | None = None
) -> None:
    failure = f"Triton at {commit[:12]} did not build."
    given = {name for name, value in os.environ.items() if value} | set(re.findall(r"(\w+)=", command or ""))
    with open_workshop(given) as workshop:
        # Only now, since it may have waited for another build, which also took memory.
        limit = TimeLimit(minutes or DEFAULT_MINUTES)
        env = {name: value for name, value in workshop.variables.items() if name not in given}
        env |= lean_variables(available_bytes(), given)
        log.info("Building Triton at %s.", commit[:12])
        mirror.check_out(commit, workshop.checkout)
        with workshop.downloading():
            if command:
                run_logged(["/bin/sh", "-c", fill_in(command, out)], scratch, failure, workshop.checkout, env, limit)
            else:
                _install(_project(workshop.checkout, failure), workshop.tools, out, scratch, failure, env, limit)
        workshop.report_reuse()
        _copy_linked_files(out, [each.resolve() for each in (out.parent, workshop.folder, workshop.downloads) if each])
    if not holds_triton(out):
        raise Unbuildable(f"{failure} The build has to leave triton/__init__.py in {OUT}, and left none.")
    failure = f"Triton at {commit[:12]} built, but cannot be imported."
    run_logged([sys.executable, "-c", "import triton"], scratch, failure, env=import_environment(out), limit=limit)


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


def _install(
    project: Path, tools: Path, out: Path, scratch: Path, failure: str, env: dict[str, str], limit: TimeLimit
) -> None:
    """Isolates the build as pip would, but at a fixed path: the compiler is given the path of nanobind's headers."""
    advice = "" if shutil.which("ccache") else " With ccache installed, the next commit would build much faster."
    log.info("MAX_JOBS is %s.%s", env.get("MAX_JOBS") or os.environ["MAX_JOBS"], advice)
    python = None
    if {"PIP_NO_BUILD_ISOLATION", "UV_NO_BUILD_ISOLATION"}.isdisjoint(os.environ):
        venv.create(tools, symlinks=True)
        python = tools / "bin/python"
        env = env | {"PATH": os.pathsep.join([str(python.parent), *os.get_exec_path()])}
        if requirements := _build_requirements(project, failure):
            run_logged([*installer(python), "--", *requirements], scratch, failure, Path.cwd(), env, limit)
    # uv would keep each commit's wheel. Without --verbose, a build that is stopped would have said nothing.
    options = ["--no-deps", "--no-build-isolation", "--no-cache-dir", "--verbose"]
    run_logged([*installer(python), *options, "--target", out, project], scratch, failure, Path.cwd(), env, limit)


def _build_requirements(project: Path, failure: str) -> list[str]:
    path = project / "pyproject.toml"
    try:
        settings = tomllib.loads(path.read_text()) if path.is_file() else {}
    except ValueError as error:
        raise Unbuildable(f"{failure} Its pyproject.toml cannot be read: {error}.") from None
    return settings.get("build-system", {}).get("requires", ["setuptools", "wheel"])


def _copy_linked_files(folder: Path, fleeting: Collection[Path]) -> None:
    """Links into the fleeting folders would dangle once those are gone. Links to elsewhere stay as they are."""
    for path in list(folder.iterdir()):
        if path.is_symlink() and path.exists():
            target = path.resolve()
            if not any(map(target.is_relative_to, fleeting)):
                path.unlink()
                path.symlink_to(target)  # Directly, in case it went by way of the checkout.
            elif not path.parent.resolve().is_relative_to(target):
                path.unlink()
                _copy(target, path)
        if path.is_dir() and not path.is_symlink():
            _copy_linked_files(path, fleeting)


def _copy(source: Path, copy: Path) -> None:
    if source.is_file():
        shutil.copy2(source, copy)
        return
    copy.mkdir()
    for child in source.iterdir():
        if child.is_dir() and source.is_relative_to(child.resolve()):
            continue
        (copy / child.name).symlink_to(child)
