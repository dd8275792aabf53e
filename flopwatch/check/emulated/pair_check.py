"""The two sides of a comparison in the emulator, on the small inputs or on the same workgroups."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import torch
from msgspec import structs

from ...build.artifact import Artifact
from ...build.dataflow import with_plain_setup
from ...build.recipe import Launch, Recipe
from ...build.replay import Replay
from ...case import Case
from ...core.agreement import Agreement
from ...suites.isolation import activate
from ...suites.tensors import tensors_in
from ..emulator import Fault, Undecided
from ..old_against_new import Incomparable, Nudge, Observation, Picks, agreement_of, difference_between, watched
from .budget import Budget
from .contents import QUICK_BYTES, CaseInputs
from .coverage import workgroups_of
from .sample import Sample, small_twin
from .survey import Survey
from .values import ValueRun

# The shares of the budget for one side's survey, and for its run with values.
SURVEY_SHARE, VALUES_SHARE = 1 / 12, 1 / 4


class Emulated(NamedTuple):
    """One side."""

    suite: Path
    case: Case
    artifact: Artifact

    @classmethod
    def of(cls, suite: Path, case: Case, artifact: Artifact) -> "Emulated":
        """The tensors that the launcher keeps become inputs like the others, and so can be nudged."""
        for name, field in (("problem", "inputs"), ("small", "small_inputs")):
            if (problem := getattr(artifact, name)) and problem.recipe.kept:
                setup, recipe = with_plain_setup(problem.recipe).apart()
                artifact = structs.replace(artifact, **{name: structs.replace(problem, recipe=recipe)})
                case = replace(case, **{field: partial(_with_kept, getattr(case, field), setup)})  # type: ignore[arg-type]
        return cls(suite, case, artifact)


class PairCheck:
    def __init__(self, old: Emulated, new: Emulated, seconds: float) -> None:
        assert new.artifact.problem is not None
        self.old, self.new, self.budget = old, new, Budget(seconds)
        self.share = seconds / len(new.artifact.problem.recipe.variants())
        # The new side's runs, by whether they were on the small inputs.
        self.runs: dict[bool, list[ValueRun]] = {True: [], False: []}

    def run(self) -> Agreement:
        return agreement_of(self.old.artifact, self.new.artifact, self._difference, self._coverage)

    def _coverage(self) -> str:
        sizes = {True: "on the small inputs", False: "at the real size"}
        parts = [f"{workgroups_of(runs)} {sizes[is_small]}" for is_small, runs in self.runs.items() if runs]
        return f"in the emulator, for {' and '.join(parts)}" if parts else "in all that changed"

    def _difference(self, old_picks: Picks, new_picks: Picks) -> str | None:
        assert self.old.artifact.problem and self.new.artifact.problem
        old, new = (
            self.old.artifact.problem.recipe.choose(old_picks),
            self.new.artifact.problem.recipe.choose(new_picks),
        )
        old_twin, new_twin = small_twin(self.old.artifact, old), small_twin(self.new.artifact, new)
        has_agreed = False
        if old_twin and new_twin:
            with suppress(Incomparable):
                if found := self._at_one_size(old_twin, new_twin, is_small=True):
                    return found
                has_agreed = True
        if not has_agreed:
            return self._at_one_size(old, new, is_small=False)
        with suppress(Incomparable):
            if new.tensor_bytes <= QUICK_BYTES:
                return self._at_one_size(old, new, is_small=False, only_if_cheap=True)
        return None

    def _at_one_size(self, old: Recipe, new: Recipe, is_small: bool, only_if_cheap: bool = False) -> str | None:
        try:
            before = self._sample(self.old, old, is_small, only_if_cheap)
            old_observation = _observation(before)
            has_same_grid = _last_grid(old) == _last_grid(new) and not before.is_whole
            after = self._sample(self.new, new, is_small, like=before if has_same_grid else None)
            new_observation = _observation(after)
        except TimeoutError:
            remedy = "Raise" if self.new.case.small_inputs else "Give the case small_inputs, or raise"
            raise Incomparable(f"the emulator ran out of time. {remedy} --check-seconds") from None
        except (Fault, Undecided) as error:
            raise Incomparable(str(error).removesuffix(".")) from None
        # Doubts are settled on a budget of their own, so that one which arises late is treated like any other.
        extra, nudged = Budget(self.budget.seconds), count()

        def rerun(nudge: Nudge) -> list[torch.Tensor] | None:
            if next(nudged) % 2 == 0 and extra.is_spent():
                return None
            activate(self.old.suite)
            again = before.repeated(Budget(self.budget.seconds))
            with suppress(Exception):  # Nudged inputs may be ones that the code cannot take.
                inputs, outputs = again.run(old, lambda: nudge(before.made.fresh()))
                return None if again.ran_out_of_time else watched(outputs, inputs, old.in_place)
            return None

        case = replace(self.new.case, flops=None) if is_small else self.new.case
        with self.budget.paused():
            found = difference_between(case, old_observation, new_observation, rerun)
        self.runs[is_small].append(min(before.run, after.run, key=lambda run: run.done / max(run.total, 1)))
        return found

    def _sample(
        self, side: Emulated, recipe: Recipe, is_small: bool, only_if_cheap: bool = False, like: Sample | None = None
    ) -> Sample:
        if self.budget.is_spent():
            raise TimeoutError
        activate(side.suite)
        made = CaseInputs((is_small and side.case.small_inputs) or side.case.inputs, self.budget)
        survey = None if is_small else Survey(recipe, made, self.budget, SURVEY_SHARE * self.share)
        if only_if_cheap and survey and survey.whole_seconds > SURVEY_SHARE * self.share:
            raise TimeoutError
        return Sample(recipe, made, False, survey, VALUES_SHARE * self.share, like)


def _with_kept(make: Callable[[Any], Any], setup: Recipe, device: torch.device) -> tuple[Any, ...]:
    own = make(device)
    kept = Replay(setup, NotImplemented, torch.device("cpu"), poison=True)(())
    return (*(own if isinstance(own, list | tuple) else [own]), *kept)


def _observation(sample: Sample) -> Observation:
    in_place = sample.recipe.in_place
    tensors = watched(sample.outputs, sample.inputs, in_place)
    counted = list(map(sample.settled, tensors))
    if not in_place:
        counted = [mask & ~unwritten for mask, unwritten in zip(counted, sample.unwritten(), strict=True)]
    return Observation(sample.recipe, tensors_in(sample.made.fresh()), tensors, counted, in_place)


def _last_grid(recipe: Recipe) -> tuple[int, ...] | None:
    return next((step.grid for step in reversed(recipe.steps) if isinstance(step, Launch)), None)
