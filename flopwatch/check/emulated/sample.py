"""What a run with values left, and which of its elements the workgroups that were left out would not have changed."""

import math
from collections.abc import Mapping

import numpy as np
import torch

from ...build.artifact import Artifact
from ...build.recipe import Recipe
from ...suites.tensors import tensors_in
from ..emulator.footprint import Footprint
from ..unwritten import POISONS, following_poison, may_hold_poison
from .budget import Budget
from .contents import CaseInputs
from .survey import Survey
from .values import ValueRun, elements_of


class Sample:
    """Runs the recipe: whole, unless the survey shows that this would cost more than `allowance` seconds.

    `like` is a sample whose workgroups to run instead.
    """

    def __init__(
        self,
        recipe: Recipe,
        made: CaseInputs,
        check_races: bool,
        survey: Survey | None = None,
        allowance: float = math.inf,
        like: "Sample | None" = None,
    ) -> None:
        self.recipe, self.made = recipe, made
        fits = survey is None or survey.whole_seconds <= allowance
        suspects = survey.overlapping if survey else ()
        self.run = (
            like.repeated(made.budget)
            if like
            else ValueRun(made.budget, check_races, math.inf if fits else allowance, suspects)
        )
        self.inputs, self.outputs = self.run.run(recipe, made.fresh)
        self._writes: Mapping[int, Footprint] | None = (
            survey.last_writes if survey and not made.is_approximate else None
        )
        pairs = zip((*recipe.inputs, *recipe.outputs), (*tensors_in(self.inputs), *self.outputs), strict=False)
        self._storages = {tensor.untyped_storage().data_ptr(): view.storage for view, tensor in pairs}

    @property
    def is_whole(self) -> bool:
        return self.run.done == self.run.total

    def settled(self, tensor: torch.Tensor) -> torch.Tensor:
        """Of one of its inputs or outputs."""
        storage, writes = self._storages[tensor.untyped_storage().data_ptr()], self._writes
        mask = None if self.is_whole else self.run.settled(tensor)
        if mask is None or (writes is not None and storage not in writes):
            return torch.ones_like(tensor, dtype=torch.bool)
        if writes is None:
            return mask
        return mask | elements_of(writes[storage].writers == 0, writes[storage].granule_bytes, tensor)

    def unwritten(self) -> list[torch.Tensor]:
        """Of each output, the settled elements that follow the poison. That may take a second run."""
        masks = list(map(self.settled, self.outputs))
        if not any(map(may_hold_poison, self.outputs, masks)):
            return [torch.zeros_like(mask) for mask in masks]
        again = self.repeated(self.made.budget)
        again.poison = POISONS[1]
        _, others = again.run(self.recipe, self.made.fresh)
        if again.ran_out_of_time:
            raise TimeoutError
        return [following_poison(*pair) & mask for *pair, mask in zip(self.outputs, others, masks, strict=True)]

    def repeated(self, budget: Budget) -> ValueRun:
        """Another run of the same workgroups."""
        if self.is_whole:
            return ValueRun(budget, check_races=False)
        return ValueRun(budget, False, allowance=0, suspects=np.concatenate(self.run.finished).tolist())


def small_twin(artifact: Artifact, recipe: Recipe) -> Recipe | None:
    """The small inputs' recipe that has the same machine code."""
    small, code = artifact.small and artifact.small.recipe, _machine_code(recipe)
    return (
        next((each for each in map(small.choose, small.variants()) if _machine_code(each) == code), None)
        if small
        else None
    )


def _machine_code(recipe: Recipe) -> set[str]:
    return {launch.binary.machine_hash for launch in recipe.launches()}
