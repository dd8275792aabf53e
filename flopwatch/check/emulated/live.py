"""The emulator as the engine of a live run."""

import torch

from ...build.recipe import Launch, Recipe
from ...build.recorder.refusal import FoundWrong
from ..emulator import Fault, Undecided
from ..live import GaveUp, Venue
from .budget import Budget
from .values import ValueRun

OUT_OF_TIME = "the emulator ran out of time. Choose smaller sizes, or raise --check-seconds"


def in_emulator(seconds: float) -> Venue:
    """The time is for the launches alone."""
    left = seconds

    def launch(recipe: Recipe, storages: list[torch.Tensor]) -> None:
        nonlocal left
        (step,) = recipe.steps
        assert isinstance(step, Launch)
        # A read that races is tried again on copies, at which no table of pointers would point.
        run = ValueRun(budget := Budget(left), check_races=not step.reaches, needs_all=True)
        before, unused = [each.clone() for each in storages], [storages]
        try:
            run.run(recipe, lambda: unused.pop() if unused else [each.clone() for each in before])
        except Fault as fault:
            raise FoundWrong(str(fault)) from None
        except Undecided as error:
            raise GaveUp(str(error)) from None
        except TimeoutError:
            raise GaveUp(OUT_OF_TIME) from None
        finally:
            left = budget.left

    return Venue("emulator", launch, lambda: left > 0)
