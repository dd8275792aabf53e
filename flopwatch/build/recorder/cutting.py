"""Cuts a recipe out of a history: the steps of one call, and as its set-up whatever else these need."""

from collections.abc import Sequence

import torch

from ..dataflow import bound_up_with, needed_for, read_by, renumbered, used_by, whole_view, written_by
from ..operands import constant_named, encode
from ..recipe import Allocate, Launch, Recipe, Step, TorchOp, Tuned, View
from .history import GpuHistory
from .posing import GPU
from .refusal import Unrecordable
from .tape import MAX_STEPS


def cut_call(history: GpuHistory, start: int, inputs: Sequence[View], returned: Sequence[View]) -> Recipe:
    """Of the steps from `start` on. If nothing was returned, the outputs are what was written and is still there."""
    before, steps = history.past[:start], history.past[start:]
    # Tables of pointers are made anew in each call, since its tensors lie elsewhere.
    _, needed = needed_for({storage for step in steps for storage in read_by(step)} & history.tables.keys(), before)
    steps = [step for step in before if not written_by(step).isdisjoint(needed & history.tables.keys())] + steps
    written = {storage for step in steps for storage in written_by(step)} - history.tables.keys()
    left = {view.storage: view for view in inputs if view.storage in written}
    for storage in sorted(written - left.keys()):
        if storage in history.storages and not history.storages[storage].reference.expired():
            left[storage] = history.storages[storage].view
    return _recipe(history, before, steps, inputs, returned or list(left.values()), in_place=not returned)


def cut_test(history: GpuHistory, start: int) -> Recipe:
    """Its launches with the operators between them. Its inputs are set-up, and its reference is left out."""
    past, wanted = history.past, set[int]()
    launches = {id(step) for step in past[start:] if isinstance(step, Launch | Tuned)}
    steps: list[Step] = []
    for step in reversed(past):
        if id(step) in launches or not wanted.isdisjoint(written_by(step)):
            steps.append(step)
            wanted |= read_by(step)
    steps.reverse()
    timed = bound_up_with(steps, {at for at, step in enumerate(steps) if id(step) in launches}, history.tables)
    if len(timed) > MAX_STEPS:
        raise Unrecordable(f"it takes more than {MAX_STEPS:,} steps")
    before = [step for index, step in enumerate(steps) if index not in timed]
    return _recipe(history, before, [steps[index] for index in sorted(timed)], (), (), in_place=True)


def _recipe(
    history: GpuHistory,
    before: Sequence[Step],
    steps: Sequence[Step],
    inputs: Sequence[View],
    outputs: Sequence[View],
    in_place: bool,
) -> Recipe:
    earlier = {storage for step in before for storage in written_by(step)} | history.lost.keys()
    remade = {storage for step in steps for storage in written_by(step) - read_by(step)} & history.tables.keys()
    used = {*(storage for step in steps for storage in read_by(step)), *(view.storage for view in outputs)}
    kept = sorted((used & earlier) - remade - {view.storage for view in inputs})
    indices, involved = needed_for(kept, before)
    if refusal := next((history.lost[storage] for storage in involved if storage in history.lost), None):
        raise refusal
    setup = _with_zeros(Recipe((), tuple(before[index] for index in indices), ()).choose().steps, steps)
    views = tuple(_whole(history, storage) for storage in kept)
    recipe = Recipe(tuple(inputs), tuple(steps), tuple(outputs), setup=setup, kept=views, in_place=in_place)
    # The call's own numbers do not depend on its set-up.
    own = sorted({storage for step in steps for storage in used_by(step)})
    return renumbered(recipe, Recipe, [*(view.storage for view in inputs), *own])


def _with_zeros(setup: Sequence[Step], call: Sequence[Step]) -> tuple[Step, ...]:
    """Benchmarks often leave an input as `torch.empty` made it. Poison in it would be blamed on the kernel."""
    filled = {storage for step in (*setup, *call) if not isinstance(step, Allocate) for storage in written_by(step)}

    def zeroed(step: Step) -> Step:
        if not isinstance(step, Allocate) or step.contents or step.storage in filled:
            return step
        options = {"dtype": encode(torch.uint8, NotImplemented), "device": encode(GPU, NotImplemented)}
        return TorchOp("zeros.default", [[step.size]], options, (whole_view(step.storage, step.size),))

    return tuple(map(zeroed, setup))


def _whole(history: GpuHistory, storage: int) -> View:
    view, size, _ = history.storages[storage]
    return View(storage, view.dtype, (size // constant_named(view.dtype).itemsize,), (1,))
