"""Imports a suite. Only workers do: it is users' code, and needs torch."""

import collections
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from ..case import Case
from ..core.errors import SuiteError, UserError, at, explain
from .any_triton import fake_triton
from .captured.cases import captured_case
from .draws import alike, seed_everything
from .finding import SuiteKind, import_root, is_package, is_tutorial, kind_of_suite
from .isolation import activate

MAX_CASES = 10_000

_loaded: dict[Path, dict[str, Case]] = {}


def load_case(suite: Path, name: str, arguments: Sequence[str] = (), anyhow: bool = False) -> Case | None:
    """Of a suite of any kind. With `anyhow`, as `load_cases_anyhow` has it."""
    if kind_of_suite(suite) is SuiteKind.CASES:
        return (load_cases_anyhow if anyhow else load_cases)(suite).get(name)
    activate(suite)
    return captured_case(suite, arguments, name)


def load_cases(suite: Path) -> dict[str, Case]:
    """The suite's cases by name. It also becomes the one whose neighbours an `import` finds."""
    activate(suite)
    if suite not in _loaded:
        seed_everything()
        _loaded[suite] = _validated(alike(_import)(suite), suite)
    return _loaded[suite]


def load_cases_anyhow(suite: Path) -> dict[str, Case]:
    """The cases for their names, inputs and references, even where Triton is absent or too old for the kernels."""
    try:
        return load_cases(suite)
    except SuiteError as error:
        fake_triton()
        try:
            return load_cases(suite)
        except SuiteError:
            raise error from None


def _import(suite: Path) -> Any:
    try:
        if is_tutorial(suite):
            return importlib.import_module("flopwatch.kernels.tutorial").cases(suite)
        if suite.is_dir() or is_package(suite.parent):
            parts = (suite if suite.is_dir() else suite.with_suffix("")).relative_to(import_root(suite)).parts
            module = importlib.import_module(".".join(parts))
        else:
            module = _import_file(suite)
    except UserError:
        raise
    except (Exception, SystemExit) as error:
        raise SuiteError(f"Cannot import the suite {suite.name}: {explain(error)}") from None
    if not hasattr(module, "CASES"):
        raise UserError(
            f"{suite} has no CASES, no test and no call of do_bench. Add a list: CASES = [flopwatch.Case(...), ...]."
        )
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
        place = [case.place for case in cases if case.name == twice[0]][1]
        raise UserError(at(place, f"{suite} has more than one case named {twice[0]!r}. Give each its own name."))
    return {case.name: case for case in cases}
