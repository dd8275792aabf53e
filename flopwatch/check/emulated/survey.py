"""A survey follows a recipe's addresses without its values, which is quick enough for the real size."""

from functools import partial
from itertools import chain

import numpy as np
import torch

from ...build.dataflow import views_read_by, whole_view, written_by
from ...build.operands import constant_named
from ...build.recipe import Allocate, Argument, Launch, Pointers, Recipe, Scalar, Scratch, TorchOp, View
from ..emulator import AddressRoute, Dispatch, Region, Undecided
from ..emulator.footprint import Footprint
from ..emulator.skipping import LoopSkipper
from ..emulator.waves import LANES, POISON, Array
from .budget import Budget
from .contents import CaseInputs, contents_after
from .launches import Pointer, mapped, route_of, scattered
from .values import elements_of

# A loop that only loads may cost this share of the allowance before its middle is skipped.
LOOP_SHARE = 0.05


class Survey:
    """Raises Fault for an access out of bounds. Each launch may cost about `allowance` seconds."""

    def __init__(self, recipe: Recipe, inputs: CaseInputs, budget: Budget, allowance: float) -> None:
        self.recipe, self.inputs, self.budget, self.allowance = recipe, inputs, budget, allowance
        self.done = self.total = 0
        self.skipped_trips = False
        # Why a launch was left out, in whole or in part.
        self.obstacle: str | None = None
        # Roughly what running it with values would cost.
        self.whole_seconds = 0.0
        # Sentences on the outputs that are left unwritten, by index, and on a step that reads what nothing wrote.
        self.unwritten_outputs: dict[int, str] = {}
        self.stray_read: str | None = None
        # The storages that a launch writes only in part.
        self.partly_written: set[int] = set()
        # Of the last launch: all that it writes, if that is known; and workgroups that share a place.
        self.last_writes: dict[int, Footprint] | None = None
        self.overlapping: set[int] = set()

        self._sizes = {view.storage: size for view, size in zip(recipe.inputs, inputs.sizes, strict=True)}
        self._written_by: dict[int, set[int]] = {}
        # The storages that began unwritten, with what has been written since.
        self._unfilled: dict[int, Footprint] = {}
        for index, step in enumerate(recipe.steps):
            if isinstance(step, Launch) and step.reaches:
                self._leave_out(step)
            elif isinstance(step, Launch):
                self._launch(index, step)
            elif isinstance(step, Pointers):
                self._sizes[step.storage] = len(step.contents)
            elif isinstance(step, TorchOp):
                self._operator(step)
            elif isinstance(step, Allocate):
                self._sizes[step.storage] = step.size
                self._unfilled |= {} if step.contents else {step.storage: Footprint(step.size)}
        for number, view in enumerate(recipe.outputs):
            if gap := self._gap_in(view):
                self.unwritten_outputs[number] = (
                    f"In {f'output {number}' if recipe.outputs[1:] else 'the output'}, no workgroup writes {gap}."
                )

    @property
    def tensor_bytes(self) -> int:
        return sum(self._sizes.values())

    def _operator(self, step: TorchOp) -> None:
        results = {view.storage: view for view in step.results}
        if not step.name.startswith("new_") and "_like" not in step.name:
            for view in (view for view in views_read_by(step) if view.storage not in results):
                if gap := self._gap_in(view):
                    self.stray_read = (
                        self.stray_read or f"torch's {step.name} reads a tensor in which no workgroup writes {gap}."
                    )
        for storage, view in results.items():
            self._unfilled.pop(storage, None)
            self._sizes.setdefault(storage, view.extent * constant_named(view.dtype).itemsize)

    def _leave_out(self, launch: Launch) -> None:
        self.obstacle = self.obstacle or "its addresses come from a table of pointers"
        self.total, self.last_writes = self.total + int(np.prod(launch.grid)), None
        for storage in written_by(launch):
            self._unfilled.pop(storage, None)

    def _launch(self, index: int, launch: Launch) -> None:
        regions: dict[int, Region] = {}
        memory, arguments = mapped(
            [self._argument(each, number, index, regions) for number, each in enumerate(launch.arguments, 1)]
        )
        route = route_of(AddressRoute, launch)
        waves = int(np.prod(launch.grid)) * -(-launch.threads // LANES)

        def is_too_long(trip: list[int], trips: float) -> bool:
            allowed = self.allowance * (1 if route.stores_in(trip) else LOOP_SHARE)
            return route.seconds_of(min(trip), max(trip) + 1, waves) * trips > allowed

        shape = launch.grid, launch.threads, launch.shared_bytes
        dispatch = Dispatch(route, memory, *shape, arguments, skipper=LoopSkipper(route.code, is_too_long))
        self._run(dispatch)
        done = dispatch.done
        self.done, self.total = self.done + done, self.total + dispatch.workgroups
        self.skipped_trips |= dispatch.tally.skipped_trips
        self.whole_seconds += dispatch.tally.whole_seconds * dispatch.workgroups / done if done else np.inf
        footprints = {storage: region.footprint for storage, region in regions.items() if region.footprint}
        self._take_in(index, launch, footprints, done == dispatch.workgroups and not dispatch.tally.skipped_stores)

    def _run(self, dispatch: Dispatch) -> None:
        """The corners of the grid first, then as many others as the allowance covers."""
        edges, size = dispatch.edges(), dispatch.batch_size
        in_order = dispatch.route.polls or dispatch.workgroups <= size
        batches = (
            dispatch.in_order()
            if in_order
            else chain([edges], (np.setdiff1d(b, edges) for b in scattered(dispatch, size)))
        )
        last_chance = max(self.budget.left - 2 * self.allowance, 0)
        try:
            for batch in filter(len, batches):
                if dispatch.tally.seconds > self.allowance:
                    raise TimeoutError
                dispatch.run(batch, lambda: self.budget.left < last_chance)
        except TimeoutError:
            self.obstacle = self.obstacle or "there was no time for more"
        except Undecided as error:
            self.obstacle = self.obstacle or str(error)

    def _take_in(self, index: int, launch: Launch, footprints: dict[int, Footprint], is_complete: bool) -> None:
        written = {storage: footprint for storage, footprint in footprints.items() if not footprint.is_empty}
        self._written_by[index] = set(written if is_complete else footprints)
        self.last_writes = written if is_complete else None
        self.overlapping = set().union(*(footprint.overlapping for footprint in written.values()))
        for storage, footprint in footprints.items():
            if footprint.stray_read is not None and storage not in self._written_by[index]:
                self.stray_read = (
                    self.stray_read
                    or f"{launch.binary.entry} reads byte {footprint.stray_read:,} of a tensor that is unwritten there."
                )
        for storage in self._written_by[index]:
            if not is_complete or written[storage].writers.all():
                self._unfilled.pop(storage, None)
                continue
            self.partly_written.add(storage)
            if storage in self._unfilled:
                self._unfilled[storage].absorb(written[storage])

    def _argument(self, argument: Argument, number: int, index: int, regions: dict[int, Region]) -> bytes | Pointer:
        name = f"argument {number}"
        if isinstance(argument, Scalar):
            return argument.data
        if isinstance(argument, Scratch):
            return Pointer(
                Region(name, argument.size, partial(np.full, argument.size, POISON, np.uint8), is_tensor=True), 0
            )
        assert isinstance(argument, View)
        storage = argument.storage
        region = regions.setdefault(
            storage, Region(name, self._sizes[storage], partial(self._contents, storage, index), is_tensor=True)
        )
        assert region.footprint is not None
        region.footprint.initialised = self._unfilled.get(storage)
        return Pointer(region, argument.offset * constant_named(argument.dtype).itemsize)

    def _contents(self, storage: int, index: int) -> Array:
        inputs = {view.storage: partial(self.inputs.storage, number) for number, view in enumerate(self.recipe.inputs)}
        wanted = (whole_view(storage, self._sizes[storage]),)
        return contents_after(self.recipe.steps[:index], wanted, inputs, self.budget, self._written_by)[0].numpy()

    def _gap_in(self, view: View) -> str | None:
        if (footprint := self._unfilled.get(view.storage)) is None or not np.prod(view.shape):
            return None
        shape = torch.empty(view.extent, dtype=constant_named(view.dtype), device="meta").as_strided(
            view.shape, view.strides, view.offset
        )
        missing = elements_of(footprint.writers == 0, footprint.granule_bytes, shape).numpy()
        if not (count := np.count_nonzero(missing)):
            return None
        first = [int(n) for n in np.unravel_index(missing.argmax(), missing.shape)]
        return f"{count:,} of the {missing.size:,} elements, of which the first is {first}"
