"""Runs pytest in this process, on the tests of a suite or on one of them."""

import os
from collections.abc import Callable, Generator, Sequence
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pytest

from ...case import MAX_NAME_CHARS, Unsupported
from ...core.errors import SuiteError, explain
from ..draws import seed_everything
from .names import fitted

# A project's own options may start other processes, or write reports of a run that is not theirs.
OPTIONS = (
    *("--assert=plain", "--capture=no", "--tb=no", "--quiet", "--override-ini=addopts="),
    *("--continue-on-collection-errors", "-pno:cacheprovider", "-pno:faulthandler", "-pno:randomly"),
)
_start_process = BaseProcess.start


class PytestRun:
    """A plugin. A name is `file::test`, with the file's path within the suite. A broken file has its own."""

    def __init__(self, suite: Path, arguments: Sequence[str], wanted: Callable[[str], bool]) -> None:
        self.suite, self.wanted = suite, wanted
        self.folder = suite if suite.is_dir() else suite.parent
        # As in `tests/test_norm.py::test_forward`.
        self._part = "".join(word for word in arguments[:1] if word.startswith("::"))
        self._options = arguments[bool(self._part) :]
        # Every test that was collected, and what ended each one that was run or could not be.
        self.names: list[str] = []
        self.errors: dict[str, BaseException] = {}
        # The test that is being run.
        self.current = ""
        self._obstacle: BaseException | None = None

    def run(self, path: Path) -> None:
        with patch.object(BaseProcess, "start", _start_only_helpers):
            status = pytest.main([f"{path}{self._part}", *OPTIONS, *self._options], [self])
        if status in (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.INTERNAL_ERROR) and not self.errors:
            why = explain(self._obstacle) if self._obstacle else "Mend what `pytest --collect-only` says of it."
            raise SuiteError(f"pytest cannot start on {self.suite.name}{self._part}: {why}")

    @pytest.hookimpl(wrapper=True)
    def pytest_cmdline_parse(self) -> Generator[None, Any, Any]:
        return (yield from self._noting_obstacle())

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, Any, Any]:
        return (yield from self._noting_obstacle())

    def starting(self) -> None:
        seed_everything()

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.names += map(self._name, session.items)
        session.items[:] = [item for item in session.items if self.wanted(self._name(item))]

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        report = yield
        if not report.passed:
            self.names.append(name := self._name(collector))
            self.errors[name] = _ending(report.call.excinfo.value, report)
        return report

    def pytest_runtest_logstart(self) -> None:
        self.starting()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self.current = self._name(item)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: Any) -> Generator[None, Any, Any]:
        report = yield
        if call.excinfo:
            self.errors.setdefault(self._name(item), _ending(call.excinfo.value, report))
        return report

    def _noting_obstacle(self) -> Generator[None, Any, Any]:
        """Such as an unknown option, or a conftest.py that raises."""
        try:
            return (yield)
        except Exception as error:
            self._obstacle = getattr(error, "cause", error)
            raise

    def _name(self, node: Any) -> str:
        parts = [os.path.relpath(node.path, self.folder), *node.nodeid.split("::", 1)[1:]]
        return fitted("::".join(parts), MAX_NAME_CHARS)


def run_test(suite: Path, arguments: Sequence[str], name: str) -> None:
    """Raises what the test raised: AssertionError if it finds a wrong result, and Unsupported if it is skipped."""
    run = PytestRun(suite, arguments, name.__eq__)
    if (file := run.folder / name.partition("::")[0]).exists():
        run.run(file)
    if run.errors:
        raise run.errors.get(name) or next(iter(run.errors.values()))
    if name not in run.names:
        raise Unsupported("There is no such test under this Triton or for this target.")


def _start_only_helpers(process: BaseProcess) -> None:
    """Daemons, such as a data loader's workers, prepare data. Other processes are there to use a GPU."""
    if not process.daemon:
        raise Unsupported("It starts other processes, whose kernels flopwatch cannot see.")
    _start_process(process)


def _ending(error: BaseException, report: Any) -> BaseException:
    if isinstance(error, pytest.Collector.CollectError):
        return error.__cause__ or error
    if report.skipped and isinstance(error, Exception | pytest.skip.Exception | pytest.xfail.Exception):
        is_expected = hasattr(report, "wasxfail")
        said = f"It is expected to fail. {report.wasxfail}" if is_expected else f"It is skipped. {error}"
        return Unsupported(said.strip()).with_traceback(error.__traceback__)
    if isinstance(error, pytest.fail.Exception):
        return AssertionError(str(error)).with_traceback(error.__traceback__)
    return error
