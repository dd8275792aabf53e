"""Finds the cases of a script or of tests, by running it on meta tensors with nothing compiled."""

import math
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ...case import Unsupported
from ...core.errors import UserError, explain
from ...core.workers import report_progress
from ...suites.captured.cases import require_pytest
from ...suites.captured.names import CallName
from ...suites.captured.script_run import MILLISECONDS, PlotPoint, ScriptRun, TimedCall
from ...suites.draws import DrawsAlike, seed_everything
from ...suites.finding import SuiteKind, kind_of_suite
from ...suites.isolation import activate
from ...suites.loading import MAX_CASES
from ...suites.selection import Selection
from ...targets import TARGETS
from ..artifact import Asserts, CaseInfo
from .assertions import Assertions
from .refusal import Unrecordable

UNITS = {
    "flops": re.compile(r"([KMGTP])FLOP", re.IGNORECASE),
    "bytes_moved": re.compile(r"([KMGT])(i?)B(?:/s|ps)", re.IGNORECASE),
}
# A provider that ends so without having launched anything belongs to another library.
FOREIGN_ENDINGS = (ImportError, NotImplementedError, Unsupported, Unrecordable)


def captured_cases(selection: Selection, driver: Any, assertions: Assertions) -> list[CaseInfo]:
    suite = selection.suite
    activate(suite)
    seed_everything()
    with driver.rehearsing(), DrawsAlike():
        if kind_of_suite(suite) is SuiteKind.TESTS:
            cases = _tests(selection, driver)
        else:
            cases = _ScriptListing(selection, driver, assertions).cases()
    if len(cases) > MAX_CASES:
        raise UserError(f"{suite} has {len(cases):,} cases, and the limit is {MAX_CASES:,}. Name a part of it.")
    return cases


def _remedy(error: BaseException) -> str:
    if isinstance(error, ModuleNotFoundError) and not (error.name or "").startswith("triton."):
        return f"Install the package that has this module with `{sys.executable} -m pip install`."
    version = sys.modules["triton"].__version__
    return f"That was under Triton {version}. If the script needs another, name it with --triton."


class _Launched(BaseException):
    """The test is known to be a case."""


def _tests(selection: Selection, driver: Any) -> list[CaseInfo]:
    """A test that is skipped or fails before any launch is a case too, so that it is counted."""
    require_pytest()
    from ...suites.captured.pytest_run import PytestRun

    class Probing(PytestRun):
        def starting(self) -> None:
            super().starting()
            report_progress("looking for the tests that launch a kernel")

        def on_launch(self) -> None:
            if self.current:
                raise _Launched

    run = Probing(selection.suite, selection.arguments, selection.matches)
    driver.on_launch = run.on_launch
    run.run(selection.suite)
    names = [name for name in dict.fromkeys(run.names) if name in run.errors or not selection.matches(name)]
    if not names:
        raise UserError(f"No test in {selection.suite.name} launches a Triton kernel. Name other tests.")
    return [CaseInfo(name, tuple(TARGETS), arguments=selection.arguments, asserts="test") for name in names]


class _ScriptListing(ScriptRun):
    def __init__(self, selection: Selection, driver: Any, assertions: Assertions) -> None:
        super().__init__(selection.suite, selection.arguments)
        self._assertions, self._asserts_on_calls = assertions, False
        # How many checks there had been at the latest timed call, unless a point has ended since.
        self._checks_at_call: int | None = None
        driver.on_launch, self._launches = self._count_launch, 0
        # For each call, whether it is a case; and the work of those whose plots tell it.
        self._is_case: dict[CallName, bool] = {}
        self._work: dict[CallName, dict[str, Any]] = {}

    def cases(self) -> list[CaseInfo]:
        try:
            self.run()
        except (Exception, Unrecordable) as error:
            if not any(self._is_case.values()):
                raise UserError(f"Cannot run the script {self.path.name}: {explain(error)}\n{_remedy(error)}") from None
            # Its build runs the whole script, and so reports the error.
            self._is_case[CallName(self.path.stem, "the rest of the script", "")] = True
        if not any(self._is_case.values()):
            timed = f"None of the {len(self._is_case)} calls that it times launches a Triton kernel"
            raise UserError(
                f"{self.path.name} has no CASES. {timed if self._is_case else 'It times nothing with do_bench'}. "
                "If it needs arguments, give them as in --suite 'bench.py --size 128'."
            )
        self._note_checks()
        asserts: Asserts | None = "calls" if self._asserts_on_calls else "setup" if self._assertions.checks else None
        others: dict[tuple[str, str], list[str]] = {}
        for name in (name for name, is_case in self._is_case.items() if not is_case):
            others.setdefault((name.plot, name.point), []).append(name.provider)
        return [
            CaseInfo(
                str(name),
                tuple(TARGETS),
                baselines=tuple(others.get((name.plot, name.point), ())),
                compares_values=False,
                arguments=tuple(self.arguments),
                asserts=asserts,
                **self._work.get(name, {}),
            )
            for name, is_case in self._is_case.items()
            if is_case
        ]

    def on_call(self, call: TimedCall) -> None:
        self._note_checks()
        if call.name not in self._is_case:
            report_progress(f"looking at {call.name}")
            checks = self._assertions.checks
            self._is_case[call.name] = self._launches_or_fails(call)
            # What the call itself reads is guarded in its recipe.
            self._assertions.checks = checks
        self._checks_at_call = self._assertions.checks

    def on_point(self, point: PlotPoint) -> None:
        known, first = len(self._is_case), next(iter(point.figures.values()))
        is_case = self._launches_or_fails(lambda: self.figure(point.name, first))
        if len(self._is_case) == known and is_case:
            self._is_case[point.name] = True
        elif len(self._is_case) == known + 1 and self._is_case.get(point.name):
            self._work[point.name] = {
                field: amount
                for unit, figure in point.figures.items()
                for field, pattern in UNITS.items()
                if (found := pattern.search(unit)) and (amount := self._amount(point.name, figure, found))
            }

    def figure(self, name: CallName, function: Callable[[], Any]) -> Any:
        self._note_checks()
        try:
            return super().figure(name, function)
        finally:
            self._note_checks()

    def _note_checks(self) -> None:
        self._asserts_on_calls |= self._checks_at_call not in (None, self._assertions.checks)
        self._checks_at_call = None

    def _amount(self, name: CallName, figure: Callable[[], Any], unit: re.Match[str]) -> float | None:
        """The work behind a rate. A figure that does not halve when the time doubles is no rate."""
        amounts = []
        for self.milliseconds in (2 * MILLISECONDS, MILLISECONDS):
            with suppress(Exception):
                value = self.figure(name, figure)
                amounts.append(float(value[0] if isinstance(value, list | tuple) else value) * self.milliseconds / 1e3)
        if len(amounts) < 2 or not (0 < amounts[1] < math.inf and math.isclose(*amounts, rel_tol=0.02)):
            return None
        step = 1024 if "i" in unit[0] else 1000
        return float(f"{amounts[1] * step ** ('KMGTP'.index(unit[1].upper()) + 1):.12g}")

    def _launches_or_fails(self, function: Callable[[], Any]) -> bool:
        before = self._launches
        try:
            function()
        except FOREIGN_ENDINGS:
            pass
        except Exception:
            return True
        return self._launches > before

    def _count_launch(self) -> None:
        self._launches += 1
