"""One case, in each of its autotune configurations. docs/method/emulator.md says what is run, and why."""

import math
from contextlib import suppress

from ...build.artifact import Artifact
from ...build.recipe import Launch, Recipe
from ...build.recorder.posing import Relocate
from ...case import Case
from ...core.files import GIB
from ...core.text import counted
from ...core.workers import report_progress
from ..emulator import Fault, Undecided
from ..expectation import Comparison, Expectation
from ..outcome import NO_REFERENCE, Check
from ..unwritten import BY_DESIGN, main_outputs, unwritten_fault
from .budget import Budget
from .contents import QUICK_BYTES, CaseInputs
from .coverage import Coverage
from .sample import Sample, small_twin
from .survey import Survey
from .values import ValueRun

# The shares of the budget for a survey, for a run with values, and for one that is a luxury.
SURVEY_SHARE, VALUES_SHARE, LUXURY_SHARE = 1 / 4, 1 / 2, 1 / 12
# Up to these, a doubt about the real size is settled by the reference at that size.
AFFORDABLE_BYTES, AFFORDABLE_FLOPS = GIB, 3e11
CUT_SHORT = "The emulator ran out of time, so it compared only a part. Raise --check-seconds."
NO_RACES = "There was no time to look for all races. Give the case small_inputs, or raise --check-seconds."


class CaseCheck:
    def __init__(self, case: Case, artifact: Artifact, seconds: float) -> None:
        assert artifact.problem is not None
        self.case, self.artifact, self.recipe = case, artifact, artifact.problem.recipe
        self.budget, self.variants = Budget(seconds), self.recipe.variants()
        self.small = CaseInputs(case.small_inputs, self.budget) if case.small_inputs and artifact.small else None
        self.real = CaseInputs(case.inputs, self.budget, may_approximate=self.small is not None)
        self.coverage = Coverage(case.check_races, len(self.variants), case.compares_values)
        self.notes: dict[str, None] = {} if case.compares_values else {NO_REFERENCE: None}
        self._expectations: dict[CaseInputs, Expectation] = {}

    def run(self) -> Check:
        obstacle = None
        for number, picks in enumerate(self.variants, 1):
            report_progress(
                "emulating" + f" autotune configuration {number} of {len(self.variants)}" * bool(self.variants[1:])
            )
            try:
                self._configuration(picks)
                self.coverage.configs_checked += 1
            except Fault as fault:
                reason = self.recipe.about(picks if self.variants[1:] else (), str(fault))
                return Check("wrong", reason, "emulator", str(self.coverage) or None, picks=picks)
            except Undecided as error:
                obstacle = obstacle or f"{error}."
            except TimeoutError:
                remedy = "Raise" if self.case.small_inputs else "Give the case small_inputs, or raise"
                obstacle = obstacle or f"the emulator ran out of time. {remedy} --check-seconds."
                break
        return self._passed(obstacle)

    def _passed(self, obstacle: str | None) -> Check:
        left_out = len(self.variants) - self.coverage.configs_checked
        if not self.coverage.configs_checked:
            return Check("ok", f"Not checked: {obstacle}", None, str(self.coverage) or None)
        if not any(self.recipe.launches()):
            # Only for an empty problem is it right that no kernel runs.
            if self.recipe.in_place or any(math.prod(view.shape) for view in self.recipe.outputs):
                though = ", though its output is right" * self.case.compares_values
                return Check("ok", f"Not checked: it launches no Triton kernel{though}.")
            return Check("ok", None, "emulator", "no kernel, since the output is empty")
        notes = [f"Not checked in {counted(left_out, 'autotune configuration')}: {obstacle}"] * bool(left_out) + [
            *self.notes
        ]
        return Check("ok", " ".join(notes) or None, "emulator", str(self.coverage), left_out)

    def _configuration(self, picks: tuple[int, ...]) -> None:
        if self.budget.is_spent():
            raise TimeoutError
        recipe = self.recipe.choose(picks)
        small = small_twin(self.artifact, recipe) if self.small else None
        if small and self.small:
            self._values(small, self.small, picks, self.coverage.small)
        try:
            survey = Survey(recipe, self.real, self.budget, self._share(SURVEY_SHARE))
        except Fault as fault:
            raise Fault(f"{fault} That is at the real size." if small else str(fault)) from None
        self.coverage.surveys.append(survey)
        self._require_written(recipe, survey, small)
        if small is None or self._needs_real_values(survey, small):
            run = self._real_values(recipe, picks, survey)
            if run and run.done == run.total:
                self.coverage.surveys.pop()
                return
        if survey.obstacle:
            self.notes[f"Not every address of the real launch was checked: {survey.obstacle}."] = None

    def _real_values(self, recipe: Recipe, picks: tuple[int, ...], survey: Survey) -> ValueRun | None:
        """Where no values are compared, the run is only for races, and a survey is a check without it."""
        if self.case.compares_values or not survey.done:
            return self._values(recipe, self.real, picks, self.coverage.real, survey)
        # Only a last launch can be sampled.
        is_long = not isinstance(recipe.steps[-1], Launch) and survey.whole_seconds > self._share(VALUES_SHARE)
        with suppress(TimeoutError), self.budget.keeping((1 - VALUES_SHARE) * self.budget.seconds):
            if not (is_long or self.budget.is_spent() or survey.tensor_bytes > AFFORDABLE_BYTES):
                return self._values(recipe, self.real, picks, self.coverage.real, survey)
        if self.case.check_races and not self.coverage.small:
            self.notes[NO_RACES] = None
        return None

    def _needs_real_values(self, survey: Survey, small: Recipe) -> bool:
        """If they are cheap, or if the real launch does something doubtful that the small one does not."""
        if survey.tensor_bytes <= QUICK_BYTES and survey.whole_seconds <= self._share(LUXURY_SHARE):
            return True
        if not (survey.stray_read or survey.partly_written or survey.overlapping or survey.obstacle):
            return False
        theirs = self._survey(small)
        stray_read = None if theirs.stray_read else survey.stray_read
        doubts = {
            stray_read: stray_read,
            "a tensor is written only in part.": survey.partly_written - theirs.partly_written,
            "one workgroup writes a place that another uses.": survey.overlapping and not theirs.overlapping,
        }
        doubt = next((sentence for sentence, applies in doubts.items() if applies), None)
        if survey.tensor_bytes <= AFFORDABLE_BYTES and (self.case.flops or 0) <= AFFORDABLE_FLOPS:
            return bool(doubt or (not survey.done and survey.tensor_bytes <= QUICK_BYTES))
        if stray_read:
            raise Undecided(f"at the real size, which is too large to run, {stray_read.removesuffix('.')}")
        self.notes |= {f"At the real size, whose values are not compared, {doubt}": None} if doubt else {}
        return False

    def _survey(self, small: Recipe) -> Survey:
        assert self.small is not None
        return Survey(small, self.small, self.budget, self._share(SURVEY_SHARE))

    def _values(
        self,
        recipe: Recipe,
        made: CaseInputs,
        picks: tuple[int, ...],
        runs: list[ValueRun],
        survey: Survey | None = None,
    ) -> ValueRun:
        case = self.case
        # Only a reference can stand in for the part of an output that a check= is not shown.
        needs_all = case.check is not None and case.reference is None
        allowance = self._share(VALUES_SHARE if case.compares_values else LUXURY_SHARE)
        sample = Sample(recipe, made, case.check_races, None if needs_all else survey, allowance)
        run = sample.run
        if needs_all and not sample.is_whole:
            raise TimeoutError
        runs.append(run)
        if case.compares_values:
            fault, note = self._compared(sample, picks)
        else:
            fault, note = unwritten_fault(sample.unwritten(), main) if (main := main_outputs(recipe)) else None, None
        if fault and case.check and not sample.is_whole:
            # The reference stood in for the rest of the output, and may have broken its ties the other way.
            runs.pop()
            if run.ran_out_of_time:
                raise Undecided("its check= refuses a part of the output, but needs it all. Raise --check-seconds")
            return self._values(recipe, made, picks, runs)
        if fault:
            raise Fault(fault)
        self.notes |= dict.fromkeys(filter(None, [note, CUT_SHORT * run.ran_out_of_time]))
        return run

    def _compared(self, sample: Sample, picks: tuple[int, ...]) -> Comparison:
        made, settled = sample.made, None if sample.is_whole else sample.settled
        with self.budget.paused(), Relocate("cpu"):
            if made not in self._expectations:
                self._expectations[made] = Expectation(self.case, made.fresh, is_small=made is self.small)
            return self._expectations[made].compare(sample.outputs, sample.inputs, self.artifact, picks, settled)

    def _require_written(self, recipe: Recipe, survey: Survey, small: Recipe | None) -> None:
        gaps, case = survey.unwritten_outputs, self.case
        if recipe.in_place or not gaps or (case.check and (small is None or self._survey(small).unwritten_outputs)):
            return
        advice = f"Check the grid and the masks{', at the real size' * bool(small)}."
        for index, gap in gaps.items():
            if case.compares_values:
                raise Fault(f"{gap} {advice}")
            if index in main_outputs(recipe):
                raise Fault(f"{gap} {advice} {BY_DESIGN}")
            self.notes[f"{gap} It is taken for a workspace."] = None

    def _share(self, share: float) -> float:
        return share * self.budget.seconds / len(self.variants)
