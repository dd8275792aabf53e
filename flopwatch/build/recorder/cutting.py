"""Cuts a recipe out of a history: the steps of one call, and as its set-up whatever else these need."""

from collections.abc import Sequence

from ..dataflow import needed_for, read_by, renumbered, written_by
from ..operands import constant_named
from ..recipe import Allocate, Launch, Recipe, Step, TorchOp, Tuned, View
from .history import History
from .refusal import Unrecordable
from .tape import MAX_STEPS

BLANKS = ("zeros", "new_zeros")


def cut_call(history: History, start: int, inputs: Sequence[View], returned: Sequence[View]) -> Recipe:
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


def cut_test(history: History) -> Recipe:
    """Its launches with the operators between them. Its inputs are set-up, and its reference is left out."""
    steps, touched = history.past, set[int]()
    launches = [index for index, step in enumerate(steps) if isinstance(step, Launch | Tuned)]
    needed, wanted, timed = set(launches), set[int](), set[int]()
    for index in reversed(range(len(steps))):
        if index in needed or not wanted.isdisjoint(written_by(steps[index])):
            needed.add(index)
            wanted |= read_by(steps[index])
    # What a kernel made, or wrote over, belongs to the timed part, as does all that follows from it.
    made = set(history.tables)
    for index in sorted(needed):
        step = steps[index]
        if isinstance(step, Launch | Tuned) or read_by(step) & made or written_by(step) & (made | touched):
            timed.add(index)
            made |= written_by(step)
            touched |= read_by(step)
    # So does making the buffers that nothing else has filled.
    filled = {storage for index in needed - timed if not _is_blank(steps[index]) for storage in _uses(steps[index])}
    timed |= {index for index in needed if _is_blank(steps[index]) and written_by(steps[index]) <= made - filled}
    if len(timed) > MAX_STEPS:
        raise Unrecordable(f"it takes more than {MAX_STEPS:,} steps")
    before, call = ([steps[index] for index in sorted(part)] for part in (needed - timed, timed))
    return _recipe(history, before, call, (), (), in_place=True)


def _recipe(
    history: History,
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
    setup = Recipe((), tuple(before[index] for index in indices), ()).choose().steps
    views = tuple(_whole(history, storage) for storage in kept)
    recipe = Recipe(tuple(inputs), tuple(steps), tuple(outputs), setup=setup, kept=views, in_place=in_place)
    # The call's own numbers do not depend on its set-up.
    own = sorted({storage for step in steps for storage in _uses(step)})
    return renumbered(recipe, Recipe, [*(view.storage for view in inputs), *own])


def _whole(history: History, storage: int) -> View:
    view, size, _ = history.storages[storage]
    return View(storage, view.dtype, (size // constant_named(view.dtype).itemsize,), (1,))


def _uses(step: Step) -> set[int]:
    return read_by(step) | written_by(step)


def _is_blank(step: Step) -> bool:
    return (isinstance(step, Allocate) and not step.contents) or (
        isinstance(step, TorchOp) and step.name.startswith(BLANKS)
    )
