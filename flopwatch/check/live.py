"""What a live run is for: a file's own assertions, and one real call to hold a recording against."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, Literal, NamedTuple

from ..build.builds import Build
from ..build.departure import departure
from ..build.recorder.live import Engine, LiveDriver, LiveTape
from ..build.recorder.posing import GPU
from ..build.recorder.refusal import FoundWrong, Unrecordable
from ..case import Case, Unsupported
from ..core.errors import explain, located, refuse_if_disk_is_full
from ..core.text import counted
from ..core.workers import report_progress
from ..suites.captured.cases import failed_assertion
from ..suites.captured.script_cases import run_script_assertions
from ..suites.draws import alike, seed_everything
from ..suites.loading import load_case
from ..suites.tensors import call, seeded_inputs, tensors_in
from .outcome import Check, LiveOutcome


class GaveUp(BaseException):
    """An engine cannot make a launch. It says why as a sentence, which no `except` of users' code may swallow."""


class Venue(NamedTuple):
    """Where the launches are made."""

    name: Literal["gpu", "emulator"]
    engine: Engine
    # Whether there is time for one more autotune configuration.
    has_time: Callable[[], bool]


class LiveRun:
    def __init__(self, driver: LiveDriver, venue: Venue, build: Build) -> None:
        """The process has the build's Triton, unless the build is a test's and came from a bundle."""
        self.driver, self.venue, self.suite, self.info = driver, venue, build.suite, build.case
        self.artifact = artifact = build.artifact
        self.recipe = artifact.problem.recipe if artifact.problem else None
        self._recorded = None if build.has_own_triton else self.recipe
        self._departure: str | None = None
        driver.take_over(artifact)

    def assertions(self) -> LiveOutcome:
        """They run once for each autotune configuration, with all the autotuners moving on together."""
        offered: list[int] = []
        done, obstacle = 0, None
        while not done or done < max(offered, default=0):
            if done and not self.venue.has_time():
                obstacle = "there was no time for more."
                break
            report_progress("running its assertions" + f" in autotune configuration {done + 1}" * bool(done))
            try:
                if failure := self._round(done):
                    return LiveOutcome(failure, self._departure)
            except (GaveUp, Unrecordable) as error:
                obstacle = f"{str(error).removesuffix('.')}."
                break
            offered, done = offered if done else list(self.driver.offered.values()), done + 1
        return LiveOutcome(self._passed(done, offered, obstacle), self._departure)

    def real_call(self) -> str | None:
        """How it departs from the recording. As there, the second call counts."""
        assert self.recipe is not None
        with self.driver.running(self.venue.engine) as tape:
            case = self._case()
            make = alike(case.inputs) if self.recipe.draws_alike else case.inputs
            for launch in (alike(case.launch), case.launch):
                inputs = seeded_inputs(make, GPU)
                views = list(map(tape.adopt, tensors_in(inputs)))
                tape.launches.clear()
                seed_everything()
                with self._operators(tape):
                    call(launch, inputs)
        return departure(self.recipe, views, tape.launches)

    def _round(self, number: int) -> Check | None:
        """None if all is well."""
        info, where, driver = self.info, self.venue.name, self.driver
        try:
            with driver.running(self.venue.engine, number, self._recorded), driver.tape:
                case = self._case()
                if info.is_test:
                    alike(case.launch)()
                else:
                    alike(run_script_assertions)(self.suite, info.arguments, info.name, info.asserts == "calls")
        except Unsupported as error:
            return Check("unsupported", located(error))
        except FoundWrong as error:
            return self._failure(Check("wrong", located(error), where))
        except Exception as error:
            refuse_if_disk_is_full(error)
            crash = driver.crashes.behind(error)
            if isinstance(error, AssertionError) and not crash:
                return self._failure(Check("wrong", failed_assertion(error), where))
            if self._recorded and not driver.tape.launches:
                raise GaveUp(f"its Triton is not here, and under the installed one: {explain(error)}") from None
            return self._failure(Check("failed", crash.reason if crash else explain(error)))
        if info.is_test and self.recipe and not (number or self._recorded):
            self._departure = departure(self.recipe, (), driver.tape.launches)
        return None

    def _failure(self, check: Check) -> Check:
        """With the autotune configurations that were in use."""
        if not (labels := self.driver.tape.labels):
            return check
        reason = f"With the autotune configuration {'; '.join(dict.fromkeys(labels))}: {check.reason}"
        return Check(check.status, reason, check.checked, picks=self.artifact.picks("; ".join(labels)) or ())

    def _passed(self, rounds: int, offered: list[int], obstacle: str | None) -> Check:
        whose = f"the {'test' if self.info.is_test else 'script'}'s own assertions"
        if not rounds:
            return Check("ok", f"Not checked{f' by {whose}' * (not self.info.is_test)}: {obstacle}")
        total = 1 + sum(count - 1 for count in offered)
        left_out = sum(max(count - rounds, 0) for count in offered)
        share = f", in {f'{total - left_out} of' if left_out else 'all'} {total} autotune configurations" * (total > 1)
        note = f"Not checked in {counted(left_out, 'autotune configuration')}: {obstacle}" if left_out else None
        return Check("ok", note, self.venue.name, whose + share, left_out)

    def _case(self) -> Case:
        if (case := load_case(self.suite, self.info.name, self.info.arguments)) is None:
            raise LookupError(f"The suite {self.suite.name} has no such case. Name the right one with --suite.")
        return case

    def _operators(self, tape: LiveTape) -> Any:
        """On a real GPU, nothing stands between a real call and torch."""
        return tape if self.driver.is_posing else nullcontext()
