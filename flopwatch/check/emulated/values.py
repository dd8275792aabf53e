"""Runs a recipe with real values: every workgroup if there is time, and else a sample of its last launch."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from ...build.recipe import Launch, Recipe
from ...build.replay import Kernel, Replay, Strayed, Value
from ...suites.tensors import POISON, storage_bytes, tensors_in
from ..emulator import Dispatch, Region, Route
from ..emulator.idle_reads import RacingReads
from ..emulator.waves import WORD, Array, Fault, Undecided
from .budget import Budget
from .launches import Pointer, mapped, route_of, scattered

# A sample costs about this share of what a whole launch may.
SAMPLE_SHARE = 0.25
# The first workgroups of a launch may cost this many times as much as the rest.
HOPELESS = 2


class ValueRun:
    """A last launch that would cost more than `allowance` seconds is sampled, with the `suspects` among the sample.

    If it `needs_all`, it raises TimeoutError as soon as it can tell that the budget will not do.
    """

    def __init__(
        self,
        budget: Budget,
        check_races: bool,
        allowance: float = math.inf,
        suspects: Collection[int] = (),
        needs_all: bool = False,
    ) -> None:
        self.needs_all = needs_all
        self.budget, self.check_races, self.allowance, self.suspects = budget, check_races, allowance, suspects
        self.done = self.total = 0
        self.ran_out_of_time = False
        self.poison = POISON
        # Of the latest launch: its regions by where their storage starts, and its workgroups that have finished.
        self._regions: dict[int, Region] = {}
        self.finished: list[Array] = []
        # Both by the launch's identity.
        self._racing_reads: dict[int, RacingReads] = {}
        self._spoiling: dict[int, Callable[[Route], None]] = {}

    def run(
        self, recipe: Recipe, fresh_inputs: Callable[[], Sequence[Any]]
    ) -> tuple[Sequence[Any], list[torch.Tensor]]:
        """Gives the inputs as it left them, and the outputs. Raises TimeoutError only if nothing can be compared."""
        try:
            results = self._replay(recipe, fresh_inputs())
            if not (self._racing_reads and self._racing_reads_matter(recipe, fresh_inputs, results)):
                return results
        except (Fault, TimeoutError):
            # Whatever went wrong after a race may be its doing.
            if not self._racing_reads:
                raise
        raise next(reads.first for reads in self._racing_reads.values() if reads.first)

    def settled(self, output: torch.Tensor) -> torch.Tensor | None:
        """The elements that finished workgroups wrote. None if the last launch was not given this output."""
        if not (region := self._regions.get(output.untyped_storage().data_ptr())):
            return None
        assert region.footprint is not None
        return elements_of(
            np.isin(region.footprint.writers, np.concatenate(self.finished) + 1),
            region.footprint.granule_bytes,
            output,
        )

    def _replay(self, recipe: Recipe, inputs: Sequence[Any]) -> tuple[Sequence[Any], list[torch.Tensor]]:
        def load(launch: Launch) -> Kernel:
            return lambda values: self._launch(launch, values, is_last=launch is recipe.steps[-1])

        replay = Replay(recipe, load, torch.device("cpu"), poison=True)
        replay.poison_byte = self.poison
        try:
            with torch.no_grad():
                return inputs, replay(inputs)
        except Strayed as error:
            raise Undecided(str(error)) from None

    def _racing_reads_matter(self, recipe: Recipe, fresh_inputs: Callable[[], Sequence[Any]], results: Any) -> bool:
        for word in (0, WORD):
            again = ValueRun(self.budget, self.check_races, self.allowance, self.suspects, self.needs_all)
            again._spoiling = {launch: partial(reads.spoil, word=word) for launch, reads in self._racing_reads.items()}
            pairs = zip(tensors_in(results), tensors_in(again._replay(recipe, fresh_inputs())), strict=True)
            if not all(torch.equal(storage_bytes(first), storage_bytes(second)) for first, second in pairs):
                return True
        return False

    def _launch(self, launch: Launch, values: list[Value], is_last: bool) -> None:
        self._regions = {}
        count = len(launch.arguments)
        given = [self._argument(value, f"argument {number}") for number, value in enumerate(values[:count], 1)]
        reached = [self._argument(value, "a tensor that a table points to") for value in values[count:]]
        regions = {each.region for each in reached if isinstance(each, Pointer) and each.region.size}
        memory, arguments = mapped(given, {each: start for start, each in self._regions.items() if each in regions})
        route = route_of(Route, launch)
        if spoil := self._spoiling.get(id(launch)):
            spoil(route)
        dispatch = Dispatch(
            route, memory, launch.grid, launch.threads, launch.shared_bytes, arguments, self.check_races
        )
        # Later steps need all of a launch's output, and where workgroups work together, an element may need them all.
        may_stop = is_last and not (self.needs_all or route.has_atomics or route.polls)
        try:
            if may_stop and self.allowance < math.inf:
                self._sample(dispatch)
            else:
                self._run_whole(dispatch)
        except TimeoutError:
            if not (may_stop and dispatch.done):
                raise
            self.ran_out_of_time = True
        finally:
            if dispatch.races and dispatch.races.racing_reads.first:
                self._racing_reads[id(launch)] = dispatch.races.racing_reads
        self.finished = dispatch.finished
        self.done, self.total = self.done + dispatch.done, self.total + dispatch.workgroups

    def _run_whole(self, dispatch: Dispatch) -> None:
        at_start = self.budget.left
        for batch in dispatch.in_order():
            dispatch.run(batch, self.budget.is_spent)
            expected = (at_start - self.budget.left) * dispatch.workgroups / dispatch.done
            if self.needs_all and expected > HOPELESS * at_start:
                raise TimeoutError

    def _sample(self, dispatch: Dispatch) -> None:
        first = np.union1d(dispatch.edges(), np.array(list(self.suspects), int))
        dispatch.run(first, self.budget.is_spent)
        size = int(
            np.clip(SAMPLE_SHARE * self.allowance / dispatch.tally.seconds * len(first) / 4, 1, dispatch.batch_size)
        )
        for batch in scattered(dispatch, size):
            if dispatch.tally.seconds > SAMPLE_SHARE * self.allowance:
                return
            if (fresh := np.setdiff1d(batch, first)).size:
                dispatch.run(fresh, self.budget.is_spent)

    def _argument(self, value: Value, name: str) -> bytes | Pointer:
        if not isinstance(value, torch.Tensor):
            assert isinstance(value, bytes)
            return value
        region = Region.of(name, storage_bytes(value).numpy(), is_tensor=True)
        region = self._regions.setdefault(value.untyped_storage().data_ptr(), region)
        return Pointer(region, value.storage_offset() * value.element_size())


def elements_of(granules: Array, granule_bytes: int, tensor: torch.Tensor) -> torch.Tensor:
    """A flag for each granule of a storage, as one for each element of a tensor in it."""
    size = tensor.element_size()
    flags = (
        granules.repeat(granule_bytes // size) if granule_bytes >= size else granules[:: size // granule_bytes].copy()
    )
    return torch.from_numpy(flags).as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
