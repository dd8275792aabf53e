"""What `--suite` names on disk."""

import functools
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import os
import re
import shlex
from enum import Enum, auto
from pathlib import Path

from ..core.errors import UserError

TEST_FILES = ("test_*.py", "*_test.py")
BINDS_CASES = re.compile(r"^\s*CASES\b|\bimport\b[^#\n]*\bCASES\b|^from \S+ import \*(?![\s\S]*__main__)", re.MULTILINE)
DEFINES_TESTS = re.compile(r"^\s*(async )?def test|^class Test", re.MULTILINE)
TIMES = re.compile(r"do_bench|perf_report|get_benchmarker|benchmark\.Timer|benchmark import Timer")


class SuiteKind(Enum):
    CASES = auto()
    SCRIPT = auto()
    TESTS = auto()


def built_in_suite() -> Path:
    spec = importlib.util.find_spec("flopwatch.kernels")
    # A checkout that was never installed has the folder beside the package.
    return Path(spec.origin).parent if spec and spec.origin else Path(__file__).parents[2] / "kernels"


def locate(path: Path | None) -> Path:
    """The absolute path of a suite."""
    if path is None:
        return built_in_suite()
    found = path.expanduser().resolve()
    if found.name == "__init__.py":
        found = found.parent
    if (found.suffix == ".py" and found.is_file()) or is_package(found) or is_tutorial(found) or _holds_tests(found):
        return found
    raise UserError(
        f"{path} {'is not a suite' if os.path.exists(found) else 'does not exist'}. --suite takes a Python file or "  # noqa: PTH110
        "package that has a list CASES, a benchmark script, a pytest file or folder, or a checkout of "
        "ROCm/gfx950-gluon-tutorials."
    )


def split_suite(text: str) -> tuple[Path, tuple[str, ...]]:
    """The path in what `--suite` was given, and the arguments after it, as in `bench.py --size 128`."""
    ends = [len(text), *(found.start() for found in re.finditer(r"\s|::", text))]
    paths = ((end, Path(text[:end]).expanduser()) for end in ends if end)
    exists = (end for end, path in paths if os.path.isfile(path) or (os.path.isdir(path) and _is_alone(text[end:])))  # noqa: PTH112, PTH113
    end = next(exists, len(text))
    try:
        return Path(text[:end]), tuple(shlex.split(text[end:]))
    except ValueError as error:
        raise UserError(f"Cannot read the arguments in --suite {text!r}: {error}. Quote them as for a shell.") from None


def joined_suite(path: str, arguments: tuple[str, ...]) -> str:
    """The inverse of `split_suite`."""
    part = "".join(word for word in arguments[:1] if word.startswith("::"))
    return " ".join([path + part, *map(shlex.quote, arguments[bool(part) :])])


@functools.cache
def kind_of_suite(suite: Path) -> SuiteKind:
    """Told from its text, since a script must not be imported. What has flopwatch's CASES is always of that kind."""
    if is_tutorial(suite):
        return SuiteKind.CASES
    file = suite / "__init__.py" if suite.is_dir() else suite
    text = file.read_text(errors="replace") if file.is_file() else ""
    if suite.is_dir():
        return SuiteKind.TESTS if not re.search(r"CASES|import \*", text) and _holds_tests(suite) else SuiteKind.CASES
    has_tests, has_cases = DEFINES_TESTS.search(text), BINDS_CASES.search(text)
    # Tests and scripts often have a CASES of their own.
    is_ours = re.search(r"flopwatch|\bimport\b.*\bCASES\b", text) or not (has_tests or TIMES.search(text))
    if has_cases and is_ours:
        return SuiteKind.CASES
    if has_tests and any(map(suite.match, TEST_FILES)):
        return SuiteKind.TESTS
    return (
        SuiteKind.SCRIPT
        if TIMES.search(text) or "__main__" in text
        else SuiteKind.TESTS
        if has_tests
        else SuiteKind.CASES
    )


def import_root(suite: Path) -> Path:
    """The folder that the suite's imports start from."""
    if suite.is_dir() and not is_package(suite):
        return suite
    return next(folder for folder in suite.parents if not is_package(folder))


def is_package(folder: Path) -> bool:
    return (folder / "__init__.py").is_file()


def is_tutorial(folder: Path) -> bool:
    return not is_package(folder) and any((folder / "kernels" / part).is_dir() for part in ("gemm", "attention"))


def _holds_tests(folder: Path) -> bool:
    return os.path.isdir(folder) and any(any(folder.rglob(pattern)) for pattern in TEST_FILES)  # noqa: PTH112


def _is_alone(rest: str) -> bool:
    """Whether a folder's name ends here. It may hold spaces, but only options follow it."""
    return not rest or rest.lstrip().startswith("-")
