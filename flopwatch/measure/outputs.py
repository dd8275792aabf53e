"""In a GPU worker: holds the new side's outputs against the old side's."""

import time
from contextlib import suppress
from pathlib import Path

import torch

from ..check.old_against_new import Incomparable, Nudge, Observation, agreement_of, difference_between, watched
from ..check.on_gpu import BUDGET_SECONDS
from ..check.unwritten import POISONS, following_poison
from ..core.agreement import Agreement
from ..suites.draws import seed_everything
from ..suites.tensors import tensors_in
from .first_run import runner
from .loading import bench, case_of, completing, expectation_of, rotation_of
from .workload import Picks, Workload


def save_observation(workload: Workload, path: Path) -> None:
    """A native launcher runs only in a process of its own, so its outputs go to the old side's through a file."""
    torch.save(_observation(workload, ()), path)


def hold(old: Workload, new: Workload, saved: Path) -> Agreement:
    """In the old side's process. If the new side is native, its observation was saved."""
    assert old.artifact and new.artifact
    deadline: float | None = None

    def difference(old_picks: Picks, new_picks: Picks) -> str | None:
        nonlocal deadline
        if deadline and time.monotonic() > deadline:
            raise Incomparable("there was no time for them")
        after = (
            torch.load(saved, bench().gpu.device, weights_only=False) if new.native else _observation(new, new_picks)
        )
        before = _observation(old, old_picks)

        def rerun(nudge: Nudge) -> list[torch.Tensor] | None:
            with suppress(Exception):  # Nudged inputs may be ones that the code cannot take.
                return _run(old, old_picks, POISONS[0], nudge)[0]
            return None

        found = difference_between(expectation_of(new).case, before, after, rerun)
        deadline = deadline or time.monotonic() + BUDGET_SECONDS
        return found

    return agreement_of(old.artifact, new.artifact, difference, lambda: "on the GPU")


def _observation(workload: Workload, picks: Picks) -> Observation:
    (first, in_place), (second, _) = (_run(workload, picks, poison) for poison in POISONS)
    counted = [~following_poison(*pair) for pair in zip(first, second, strict=True)]
    problem = workload.artifact and workload.artifact.problem
    inputs = rotation_of(workload).fresh()
    given = [each.detach() for each in tensors_in(completing(problem.recipe.apart()[0])(inputs) if problem else inputs)]
    return Observation(problem.recipe.choose(picks) if problem else None, given, first, counted, in_place)


def _run(workload: Workload, picks: Picks, poison: int, nudge: Nudge | None = None) -> tuple[list[torch.Tensor], bool]:
    """The tensors to compare, and whether it works in place."""
    case_of(workload)
    run = runner(workload, nudge)
    # Making the inputs draws random numbers, so that comes before the seed.
    rotation_of(workload)
    seed_everything()
    outputs, inputs, _, kept = run(picks, poison)
    problem = workload.artifact and workload.artifact.problem
    in_place = problem.recipe.in_place if problem else not outputs
    # A launcher may return the same buffer every time.
    return [tensor.clone() for tensor in watched(outputs, [inputs, kept], in_place)], in_place
