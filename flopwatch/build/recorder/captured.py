"""Records a test, or one call of a script. Their assertions are left for the check."""

import ast
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ...core.files import digest_of
from ...suites.captured.script_cases import rehearsal
from ...suites.draws import alike
from ..artifact import Artifact, Problem
from ..recipe import TorchOp
from .assertions import Assertions
from .cutting import cut_test
from .recording import Recording, sameness
from .refusal import Unrecordable


class ScriptRecording(Recording):
    keeps_every_stage = True

    def artifact(self) -> Artifact:
        rehearsal.append(self.driver.rehearsing)
        return super().artifact()

    def _warm_up(self, make: Callable[[Any], Any]) -> None:
        """It runs the script up to the call, and the launches on the way are only set-up."""
        self.driver.tries_all = False
        _assuming_first(self, lambda: alike(self.case.launch)(make(None)))
        self.driver.tries_all = True


class TestRecording(Recording):
    keeps_every_stage = True

    def _problem(self, make: Callable[[Any], Any]) -> Problem:
        history, driver = self.history, self.driver
        # Where each run starts in the history, and the sources of its launches.
        runs: list[tuple[int, list[Any]]] = []

        def run() -> None:
            driver.sources = []
            runs.append((len(history.past), driver.sources))
            alike(self.case.launch)()

        try:
            _assuming_first(self, run)
        except AssertionError:
            # With true values, so the check will come to the same assertion.
            if not driver.sources:
                raise
        except Unrecordable:
            # True values are not to be had. Should the first run have ended too soon, the live run will tell.
            if len(runs) < 2 or not runs[0][1]:
                raise
            del history.past[runs.pop()[0] :]
        start, driver.sources = runs[-1]
        recipe = replace(cut_test(history, start), answers=dict(driver.properties.answers))
        operators = [step for step in history.past[start:] if isinstance(step, TorchOp)]
        # Most tolerances are numbers on the host, which only the test's own text shows.
        check_hash = digest_of(sameness(operators), sameness(recipe.setup), _code_of(self.watch.suite, self.case.name))
        return Problem(recipe, check_hash, digest_of([(view.shape, view.dtype) for view in recipe.kept]))


def _assuming_first(recording: Recording, run: Callable[[], object]) -> None:
    """If an assumed value does not get it through, it runs again with true ones."""
    values = recording.history.values
    assertions = values.assertions = Assertions()
    try:
        run()
    except Exception:
        if not assertions.assumed:
            raise
        values.assertions = None
        run()
    values.assertions = None


def _code_of(suite: Path, name: str) -> list[str]:
    """The test's function, without its comments."""
    file, *_, function = name.partition("[")[0].split("::")
    tree = ast.parse((suite / file if suite.is_dir() else suite).read_bytes())
    return [ast.dump(node) for node in ast.walk(tree) if isinstance(node, ast.FunctionDef) and node.name == function]
