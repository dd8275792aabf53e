"""Finds a suite, and imports it. Only workers import one: it is users' code, and needs torch."""

import collections
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import sys
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import MagicMock

from .case import Case
from .errors import UserError, explain

MAX_CASES = 10_000


class SuiteError(Exception):
    """The suite could not be imported."""


def built_in_suite() -> Path:
    spec = importlib.util.find_spec("flopwatch.kernels")
    # A checkout that was never installed has the folder beside the package.
    return Path(spec.origin).parent if spec and spec.origin else Path(__file__).parents[1] / "kernels"


def locate(path: Path | None) -> Path:
    """The absolute path of what `--suite` names."""
    if path is None:
        return built_in_suite()
    found = path.expanduser().resolve()
    if found.name == "__init__.py":
        found = found.parent
    if (found.suffix == ".py" and found.is_file()) or _is_package(found) or _is_tutorial(found):
        return found
    fault = "is not a suite" if found.exists() else "does not exist"
    raise UserError(
        f"{path} {fault}. --suite takes a Python file or a package (a folder with __init__.py) that has a list "
        "CASES, or a checkout of ROCm/gfx950-gluon-tutorials."
    )


def import_root(suite: Path) -> Path:
    """The folder that the suite's imports start from."""
    if suite.is_dir() and not _is_package(suite):
        return suite
    return next(folder for folder in suite.parents if not _is_package(folder))


@dataclass
class _Imported:
    """A suite's share of the interpreter, kept apart so that two revisions of it can live in one process."""

    folders: list[str]
    cases: dict[str, Case] | None = None
    modules: dict[str, ModuleType] = field(default_factory=dict)
    others: set[str] = field(default_factory=set)

    def enter(self) -> None:
        self.others = set(sys.modules)
        sys.path[:0] = self.folders
        sys.modules.update(self.modules)

    def leave(self) -> None:
        for name in set(sys.modules) - self.others:
            origin = Path(vars(sys.modules[name]).get("__file__") or self.folders[0] + "/")
            ours = origin.is_relative_to(self.folders[0]) and "site-packages" not in origin.parts
            if ours and name.partition(".")[0] not in ("flopwatch", "torch", "triton", *sys.stdlib_module_names):
                self.modules[name] = sys.modules.pop(name)
        for folder in self.folders:
            sys.path.remove(folder)


_suites: dict[Path, _Imported] = {}
_active: list[_Imported] = []


def load_cases(suite: Path) -> dict[str, Case]:
    """The suite's cases by name. It also becomes the one whose neighbours an `import` finds."""
    folders = [import_root(suite), *([suite.parent] if suite.is_file() else [])]
    imported = _suites.setdefault(suite, _Imported([str(folder) for folder in dict.fromkeys(folders)]))
    if not _active or _active[0] is not imported:
        if _active:
            _active.pop().leave()
        imported.enter()
        _active.append(imported)
    if imported.cases is None:
        imported.cases = _validated(_import(suite), suite)
    return imported.cases


def load_cases_anyhow(suite: Path) -> dict[str, Case]:
    """The cases for their names, inputs and references, even where Triton is absent or too old for the kernels."""
    try:
        return load_cases(suite)
    except SuiteError as error:
        for name in [name for name in sys.modules if name.partition(".")[0] == "triton"]:
            del sys.modules[name]
        sys.meta_path.insert(0, _AnyTriton())
        try:
            return load_cases(suite)
        except SuiteError:
            raise error from None


class _AnyTriton(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Makes every import from `triton` succeed, with objects that accept any use."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        return importlib.machinery.ModuleSpec(name, self, is_package=True) if name.split(".")[0] == "triton" else None

    def exec_module(self, module: ModuleType) -> None:
        anything = MagicMock(__version__="0.0.0")
        vars(module)["__getattr__"] = lambda name: getattr(anything, name)


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").is_file()


def _is_tutorial(folder: Path) -> bool:
    return not _is_package(folder) and any((folder / "kernels" / part).is_dir() for part in ("gemm", "attention"))


def _import(suite: Path) -> Any:
    try:
        if _is_tutorial(suite):
            return importlib.import_module("flopwatch.kernels.tutorial").cases(suite)
        if suite.is_dir() or _is_package(suite.parent):
            parts = (suite if suite.is_dir() else suite.with_suffix("")).relative_to(import_root(suite)).parts
            module = importlib.import_module(".".join(parts))
        else:
            module = _import_file(suite)
    except UserError:
        raise
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(str(suite.parent))]
        place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
        raise SuiteError(f"Cannot import the suite {suite.name}{place}: {explain(error)}") from None
    if not hasattr(module, "CASES"):
        raise UserError(f"{suite} has no CASES. Add a list: CASES = [flopwatch.Case(...), ...].")
    return module.CASES


def _import_file(path: Path) -> ModuleType:
    name = f"{path.stem}_suite" if path.stem in sys.modules else path.stem
    spec = importlib.util.spec_from_file_location(name.replace(".", "_"), path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[spec.name]
        raise
    return module


def _validated(cases: Any, suite: Path) -> dict[str, Case]:
    if not (isinstance(cases, Sequence) and all(isinstance(case, Case) for case in cases)):
        raise UserError(f"CASES in {suite} must be a list of flopwatch.Case.")
    if len(cases) > MAX_CASES:
        raise UserError(f"{suite} has {len(cases):,} cases, and the limit is {MAX_CASES:,}. Split it.")
    if twice := [name for name, count in collections.Counter(case.name for case in cases).items() if count > 1]:
        raise UserError(f"{suite} has more than one case named {twice[0]!r}. Give each its own name.")
    return {case.name: case for case in cases}
