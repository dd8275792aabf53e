"""Runs the kernels whose results a launcher reads on the host, while it is being recorded."""

import torch

from ...build.recipe import Recipe
from ...build.recorder.refusal import FoundWrong, Unrecordable
from ..emulator import Fault, Undecided
from .budget import Budget
from .values import ValueRun

SECONDS = 60


def emulate(recipe: Recipe, inputs: list[torch.Tensor]) -> list[torch.Tensor]:
    run = ValueRun(Budget(SECONDS), check_races=False, needs_all=True)
    try:
        _, outputs = run.run(recipe, lambda: inputs)
    except Fault as fault:
        raise FoundWrong(str(fault)) from None
    except Undecided as error:
        raise Unrecordable(f"the host reads what a kernel computed, and {error}") from None
    except TimeoutError:
        raise Unrecordable(
            f"the host reads what a kernel computed, which takes the emulator over {SECONDS} s"
        ) from None
    return outputs
