"""What a storage holds part of the way through a recipe, made with as little else as possible.

A survey needs the few tensors that addresses are read from, such as page tables. The rest may not even fit in memory.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import torch

from ...build.dataflow import needed_for, whole_view, written_by
from ...build.recipe import Recipe, Step, View
from ...build.recorder.posing import GPU, AsGpu, Relocate
from ...build.recorder.refusal import Unrecordable
from ...build.recorder.tape import Tape
from ...core.files import MIB
from ...suites.tensors import seeded_inputs, storage_bytes, tensors_in
from ..emulator.waves import Undecided
from .budget import Budget
from .values import ValueRun

# Inputs up to this size are simply made.
QUICK_BYTES = 64 * MIB
TABLE_BYTES = 16 * MIB


class CaseInputs:
    """One of a case's two sets of inputs."""

    def __init__(self, make: Callable[[Any], Any], budget: Budget, may_approximate: bool = False) -> None:
        self.make, self.budget, self.may_approximate = make, budget, may_approximate
        # The tables were made alone, so they have other random values than `fresh` gives.
        self.is_approximate = False

    def fresh(self) -> tuple[Any, ...]:
        with self.budget.paused(), Relocate("cpu"):
            return seeded_inputs(self.make, torch.device("cpu"))

    @cached_property
    def sizes(self) -> list[int]:
        """Of each tensor's storage."""
        return self._taped[2] if self._taped else [len(storage) for storage in self._storages]

    def storage(self, number: int) -> torch.Tensor:
        if self.may_approximate and sum(self.sizes) > QUICK_BYTES and number in self._tables:
            self.is_approximate = True
            return self._tables[number].clone()
        if self.is_approximate:
            raise Undecided("its addresses depend on an input that is no small table of integers")
        self.may_approximate = False
        return self._storages[number].clone()

    @cached_property
    def _tables(self) -> dict[int, torch.Tensor]:
        """The small inputs that hold integers. They are made in one go, so that they agree with each other."""
        steps, views, sizes = self._taped or ([], [], [])
        wanted = {
            number: whole_view(view.storage, size)
            for number, (view, size) in enumerate(zip(views, sizes, strict=True))
            if size <= TABLE_BYTES and "float" not in view.dtype
        }
        with self.budget.paused():
            torch.manual_seed(0)
            return dict(zip(wanted, contents_after(steps, tuple(wanted.values()), {}, self.budget), strict=True))

    @cached_property
    def _storages(self) -> list[torch.Tensor]:
        return [storage_bytes(tensor) for tensor in tensors_in(self.fresh())]

    @cached_property
    def _taped(self) -> tuple[list[Step], list[View], list[int]] | None:
        try:
            with self.budget.paused(), AsGpu(), Tape() as tape:
                tensors = tensors_in(seeded_inputs(self.make, GPU))
            return tape.steps, list(map(tape.view, tensors)), [tensor.untyped_storage().nbytes() for tensor in tensors]
        except (Unrecordable, ValueError):
            return None


def contents_after(
    steps: Sequence[Step],
    wanted: tuple[View, ...],
    inputs: Mapping[int, Callable[[], torch.Tensor]],
    budget: Budget,
    writes: Mapping[int, set[int]] = {},
) -> list[torch.Tensor]:
    """Runs the steps that these views depend on. `writes` has the storages that each launch writes, by index."""
    kept, needed = needed_for(
        (view.storage for view in wanted), steps, lambda at: writes[at] if at in writes else written_by(steps[at])
    )
    given = {storage: make() for storage, make in inputs.items() if storage in needed}
    views = tuple(whole_view(storage, len(data)) for storage, data in given.items())
    recipe = Recipe(views, tuple(steps[index] for index in kept), wanted)
    run = ValueRun(budget, check_races=False)
    _, contents = run.run(recipe, lambda: list(given.values()))
    if run.ran_out_of_time:
        raise TimeoutError
    return contents
