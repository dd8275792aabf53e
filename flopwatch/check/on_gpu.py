"""Checks a build in each of its autotune configurations, a native launcher or a baseline, on the GPU."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import cycle, islice
from typing import Any, NamedTuple

import torch

from ..build.artifact import Artifact
from ..core.workers import report_progress
from ..suites.draws import seed_everything
from ..suites.tensors import bits_of, tensors_in
from .expectation import Comparison, Expectation
from .outcome import NO_REFERENCE, NO_VALUES, Check
from .reference import same_bits
from .rounding import has_atomics
from .unwritten import POISONS, following_poison, main_outputs, unwritten_fault

# A race may show only now and then, so a configuration runs again while that is cheap.
MOST_RUNS, REPEAT_SECONDS = 8, 0.05
# For the configurations that nothing obliges to be checked.
BUDGET_SECONDS = 20.0
RACE = "It has no atomics, so that is a race. If any order is right, set the case's check_races=False."


class Ran(NamedTuple):
    outputs: list[torch.Tensor]
    # As the launcher left them.
    inputs: Sequence[Any]
    # What is wrong, whatever the outputs hold.
    fault: str | None = None
    # The tensors that the recipe keeps beside the inputs, as it left them.
    kept: Sequence[Any] = ()


# Runs these picks with this poison, on fresh inputs.
Run = Callable[[tuple[int, ...], int], Ran]


class GpuCheck:
    def __init__(self, expectation: Expectation, artifact: Artifact | None, run: Run) -> None:
        self._expectation, self._artifact, self._run = expectation, artifact, run
        self._recipe = artifact.problem.recipe if artifact and artifact.problem else None
        self._compares_values = expectation.case.compares_values
        self._compared: dict[tuple[int, ...], Comparison] = {}
        self._variants: list[tuple[int, ...]] = []
        # The configuration that is being checked.
        self.current: tuple[int, ...] = ()

    def check(self, picks: tuple[int, ...]) -> bool:
        """Whether that configuration is right."""
        if picks not in self._compared:
            self.current = picks
            if picks in self._variants and self._variants[1:]:
                report_progress(f"checking autotune configuration {len(self._compared) + 1} of {len(self._variants)}")
            self._compared[picks] = self._compare_runs(picks) if self._compares_values else self._watch_runs(picks)
            self.current = ()
        return self._compared[picks].fault is None

    def check_variants(self) -> bool:
        """Whether the first configuration is right, and as many others as the budget allows."""
        first, *others = self._variants = self._recipe.variants() if self._recipe else [()]
        if not self.check(first):
            return False
        deadline = time.monotonic() + BUDGET_SECONDS
        return all(self.check(picks) for picks in others if time.monotonic() < deadline)

    def about(self, picks: tuple[int, ...], text: str) -> str:
        return self._recipe.about(picks, text) if self._recipe else text

    def outcome(self) -> Check:
        unchecked = sum(picks not in self._compared for picks in self._variants)
        coverage = self._coverage(len(self._variants) - unchecked)
        for picks, (fault, _) in self._compared.items():
            if fault:
                return Check("wrong", self.about(picks, fault), "gpu", coverage, picks=picks)
        note = next((each.note for each in self._compared.values() if each.note), None)
        return Check("ok", note if self._compares_values else NO_REFERENCE, "gpu", coverage, unchecked)

    def _compare_runs(self, picks: tuple[int, ...]) -> Comparison:
        passed: list[torch.Tensor] = []
        note = None
        for number, poison in _turns(len(POISONS)):
            outputs, inputs, fault, _ = self._run(picks, poison)
            bits = list(map(bits_of, outputs))
            if not (fault or (passed and len(passed) == len(bits) and all(map(torch.equal, bits, passed)))):
                fault, note = self._expectation.compare(outputs, inputs, self._artifact, picks)
                # A launcher may return the same buffer every time.
                passed = [each.clone() for each in bits]
            if fault:
                again = f"It was right until run {number + 1}, so it has a race or leaves memory unwritten. "
                return Comparison(again + fault if number else fault)
        return Comparison(note=note)

    def _watch_runs(self, picks: tuple[int, ...]) -> Comparison:
        """Without a reference. A baseline only has to run."""
        recipe = self._recipe and self._recipe.choose(picks)
        in_place, main = bool(recipe and recipe.in_place), main_outputs(recipe)
        # The outputs of the first run with each poison.
        firsts: list[list[torch.Tensor]] = []
        for number, poison in _turns(2 * len(POISONS) if self._must_repeat_itself else len(POISONS)):
            seed_everything()
            outputs, inputs, fault, _ = self._run(picks, poison)
            outputs = tensors_in(inputs) if in_place else outputs
            if fault or self._artifact is None:
                return Comparison(fault)
            if number < len(POISONS):
                firsts.append([output.detach().clone() for output in outputs])
            elif self._must_repeat_itself and not all(
                same_bits(outputs[index], firsts[number % len(POISONS)][index])
                for index in (range(len(outputs)) if in_place else main)
            ):
                return Comparison(f"Run {number + 1} gave other outputs than an earlier one on the same inputs. {RACE}")
        return Comparison(unwritten_fault(list(map(following_poison, *firsts)), main))

    @cached_property
    def _must_repeat_itself(self) -> bool:
        """Without a reference, that is how a race shows."""
        return bool(self._expectation.case.check_races and self._recipe and not has_atomics(self._recipe))

    def _coverage(self, checked: int) -> str:
        parts = ["the case's own check" if self._expectation.case.check else "every element"]
        parts = (
            parts if self._compares_values else [f"faults{', races' * self._must_repeat_itself} and unwritten outputs"]
        )
        if self._recipe and not any(self._recipe.launches()):
            parts.append("though it launches no kernel")
        if (total := len(self._variants)) > 1:
            parts.append(f"in {'all' if checked == total else f'{checked} of'} {total} autotune configurations")
        return ", ".join(parts) + f"; {NO_VALUES}" * (not self._compares_values)


def _turns(least: int) -> Iterator[tuple[int, int]]:
    """The number and the poison of each run: at least so many, and more while they are cheap."""
    spent = 0.0
    for number, poison in enumerate(islice(cycle(POISONS), MOST_RUNS)):
        if number >= least and spent > REPEAT_SECONDS:
            return
        start = time.monotonic()
        yield number, poison
        spent += time.monotonic() - start if number else 0.0
