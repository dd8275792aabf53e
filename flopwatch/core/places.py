"""Where in users' code something happened, as `file.py:line`. A place is the same in every checkout."""

import functools
import gc
import inspect
import re
import sysconfig
import traceback
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

# Each tool's package, with something in it that tells it from a user's folder of that name, such as `ops/triton`.
TOOLS = {
    "flopwatch": "core/places.py",
    "tutorial": "kernel_file.py",
    "torch": "autograd/function.py",
    "triton": "runtime/jit.py",
    "numpy": "linalg",
    "pytest": "__main__.py",
    "_pytest": "runner.py",
    "pluggy": "_hooks.py",
}
SITES = frozenset({"site-packages", "dist-packages"})
_PLACE = re.compile(r"\.py:\d+")
_INDUCTORS_FILE = re.compile(r"c[a-z0-9]{51}\.py")
# In quotes or brackets, a path may hold spaces.
_ABSOLUTE_PATH = re.compile(
    r"""(?<=')/[^'\n]+(?=')|(?<=")/[^"\n]+(?=")|(?<=\()/[^()\n]+(?=\))|(?<![^\s=\[`'"(])/[^\s'"`:,()\]]+"""
)


class SourceLine(NamedTuple):
    file: str
    number: int

    def __str__(self) -> str:
        return f"{short_path(self.file)}:{self.number}"


def place_in(*stacks: Sequence[SourceLine]) -> str | None:
    """The innermost users' line of each stack, then that of the file that flopwatch called, which is the suite's.

    Each stack is outermost first, and continues the one before it.
    """
    parts = (part for stack in stacks for part in _split_at_launch(stack))
    own = [lines for part in parts if (lines := [line for line in part if is_users_file(line.file)])]
    if not own:
        return None
    # An installed decorator or plugin may stand between flopwatch and the suite.
    suite = min(own[0], key=lambda line: not SITES.isdisjoint(Path(line.file).parts)).file
    suites = [line for line in own[0] if line.file == suite]
    return ", from ".join(dict.fromkeys(map(str, [*(lines[-1] for lines in reversed(own)), suites[-1]])))


def calling_line() -> str | None:
    """The innermost line of users' code that is running now."""
    lines = (SourceLine(frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(inspect.currentframe()))
    return next((str(line) for line in lines if is_users_file(line.file)), None)


def has_place(text: str) -> bool:
    return _PLACE.search(text) is not None


def stacks_of(errors: Iterable[BaseException]) -> list[list[SourceLine]]:
    """Of an error and its causes. A line that could not be compiled is in no traceback, and stands by itself."""
    stacks = []
    for error in errors:
        stacks.append(
            [SourceLine(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        )
        if isinstance(error, SyntaxError) and error.filename and error.lineno:
            stacks.append([SourceLine(error.filename, error.lineno)])
        elif is_front_end_error(error):
            stacks.append(_kernel_line(error))
    return stacks


def is_front_end_error(error: BaseException) -> bool:
    return _is_a(type(error), "CompilationError") and hasattr(getattr(error, "node", None), "lineno")


def is_in_users_kernel(error: BaseException) -> bool:
    """And not in one of Triton's own jitted functions, such as `tl.sum`."""
    return is_front_end_error(error) and place_in(_kernel_line(error)) is not None


def is_users_file(file: str) -> bool:
    """Installed libraries and the built-in suite count as users' code."""
    return _tool_of(file) is None


def short_path(file: str) -> str:
    """From its outermost package on, since a library may have a dozen files of one name."""
    path = Path(file)
    root = next((folder for folder in path.parents if not (folder / "__init__.py").is_file()), path.parent)
    return str(path.relative_to(root))


def without_paths(text: str) -> str:
    """Absolute paths differ between machines, runs and the gate's two sides, so only their ends are kept."""

    def end(found: re.Match[str]) -> str:
        parts = Path(found[0]).parts
        try:
            return f".../{short_path(found[0])}" if len(parts) > 2 and Path(*parts[:2]).is_dir() else found[0]
        except (OSError, ValueError):  # No file could have that name.
            return found[0]

    return _ABSOLUTE_PATH.sub(end, text)


@functools.cache
def _tool_of(file: str) -> str | None:
    path = Path(file)
    if file.startswith("<"):
        return "python"
    if _INDUCTORS_FILE.fullmatch(path.name):
        return "torch"
    for folder in path.parents:
        if folder.name in TOOLS and (folder / TOOLS[folder.name]).exists():
            return None if folder.name == "flopwatch" and path.is_relative_to(folder / "kernels") else folder.name
        if folder.name in SITES:
            return None
    return "python" if path.is_relative_to(sysconfig.get_path("stdlib")) else None


def _split_at_launch(stack: Sequence[SourceLine]) -> list[Sequence[SourceLine]]:
    """So that a launch is named even if Triton calls users' code in turn, such as a grid or a heuristic."""
    launch = next((index for index, line in enumerate(stack) if _tool_of(line.file) == "triton"), len(stack))
    return [stack[:launch], stack[launch:]]


def _kernel_line(error: Any) -> list[SourceLine]:
    """Triton counts from the function's `def`, and tells which function it is only by the text of its source."""
    objects = gc.get_objects()
    jitted = {kind for kind in set(map(type, objects)) if _is_a(kind, "JITFunction", "JITCallable")}
    kernel = next((each for each in objects if type(each) in jitted and getattr(each, "src", 0) is error.src), None)
    if kernel is None:
        return []
    try:
        lines, first = inspect.getsourcelines(kernel.fn)
    except OSError:
        return []
    decorators = next((index for index, line in enumerate(lines) if line.lstrip().startswith("def ")), 0)
    return [SourceLine(kernel.fn.__code__.co_filename, first + decorators + error.node.lineno - 1)]


def _is_a(kind: type, *names: str) -> bool:
    """By name, since Triton may be absent."""
    return any(base.__name__ in names for base in kind.__mro__)
