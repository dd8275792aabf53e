"""The cases of a script or of tests, by name. Making one runs nothing."""

import importlib.util
import traceback
from collections.abc import Sequence
from pathlib import Path

from ...case import Case
from ...core.errors import UserError, located
from ...core.places import is_users_file
from ..finding import SuiteKind, kind_of_suite
from .script_cases import script_case


def captured_case(suite: Path, arguments: Sequence[str], name: str) -> Case:
    if kind_of_suite(suite) is SuiteKind.SCRIPT:
        return script_case(suite, arguments, name)
    require_pytest()
    from .pytest_run import run_test

    return Case(name, lambda device: (), lambda: run_test(suite, arguments, name))


def require_pytest() -> None:
    if importlib.util.find_spec("pytest") is None:
        raise UserError("This suite holds tests, and pytest is not installed. Run `pip install pytest`.")


def failed_assertion(error: AssertionError) -> str:
    """The reason of a case that is wrong by its own file's word. A bare `assert` is told by its line."""
    lines = [each.line for each in traceback.extract_tb(error.__traceback__) if is_users_file(each.filename)]
    return located(error, f"An assertion fails: {str(error).strip() or ''.join(filter(None, lines[-1:]))}")
