"""Which storages each step of a recipe reads and writes, and so which steps a tensor depends on."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import msgspec

from .recipe import Allocate, Guard, Launch, Pointers, Recipe, Step, TensorMap, TorchOp, Tuned, View

T = TypeVar("T")


def views_read_by(step: Step) -> list[View]:
    """An operator that asks a tensor only for its shape counts as reading it."""
    match step:
        case Launch():
            given = (each.base if isinstance(each, TensorMap) else each for each in step.arguments)
            return [*(each for each in given if isinstance(each, View)), *step.reaches]
        case TorchOp():
            return list(_views_in([step.args, list(step.kwargs.values())]))
        case Tuned():
            return [view for choice in step.choices for each in choice.steps for view in views_read_by(each)]
        case Pointers():
            return [view for _, view in step.entries]
        case Guard():
            return [step.view]
    return []


def read_by(step: Step) -> set[int]:
    return {view.storage for view in views_read_by(step)}


def written_by(step: Step) -> set[int]:
    match step:
        case Launch():
            given = (each for at, each in enumerate(step.arguments) if at not in step.binary.read_only)
            return read_by(msgspec.structs.replace(step, arguments=tuple(given)))
        case TorchOp():
            # One that works in place on a list returns nothing.
            return {view.storage for view in step.results or _views_in(step.args[:1])}
        case Tuned():
            return {storage for choice in step.choices for each in choice.steps for storage in written_by(each)}
        case Allocate() | Pointers():
            return {step.storage}
    return set()


def used_by(step: Step) -> set[int]:
    return read_by(step) | written_by(step)


def needed_for(
    storages: Iterable[int], steps: Sequence[Step], writes: Callable[[int], set[int]] | None = None
) -> tuple[list[int], set[int]]:
    """The indices of the steps that make these storages what they are, and all the storages that those involve."""
    needed, kept = set(storages), []
    for index in reversed(range(len(steps))):
        if not needed.isdisjoint(writes(index) if writes else written_by(steps[index])):
            kept.append(index)
            needed |= read_by(steps[index])
    return kept[::-1], needed


def bound_up_with(steps: Sequence[Step], launches: Container[int], made: Iterable[int] = ()) -> set[int]:
    """The indices of these launches, and of the steps that cannot be moved ahead of them all.

    That is what follows from them or from the `made` storages, and making the buffers that nothing else fills.
    """
    made, touched, bound = set(made), set[int](), set[int]()
    for index, step in enumerate(steps):
        if index in launches or read_by(step) & made or written_by(step) & (made | touched):
            bound.add(index)
            made |= written_by(step)
            touched |= read_by(step)
    others = (step for index, step in enumerate(steps) if index not in bound and not _is_blank(step))
    unfilled = made.difference(*map(used_by, others))
    return bound | {index for index, step in enumerate(steps) if _is_blank(step) and written_by(step) <= unfilled}


def with_plain_setup(recipe: Recipe) -> Recipe:
    """The kernels of its set-up move into the call. The kept tensors are then the same under every compiler."""
    setup = recipe.setup
    bound = bound_up_with(setup, {at for at, step in enumerate(setup) if isinstance(step, Launch | Pointers)})
    if not bound:
        return recipe
    steps = (*(setup[index] for index in sorted(bound)), *recipe.steps)
    plain = tuple(step for index, step in enumerate(setup) if index not in bound)
    given = set().union(*map(written_by, plain))
    views = [*recipe.kept, *(view for step in steps for view in views_read_by(step))]
    flat = {view.storage: View(view.storage, view.dtype, (view.extent,), (1,)) for view in reversed(views)}
    kept = tuple(flat[storage] for storage in sorted(given & flat.keys()))
    return msgspec.structs.replace(recipe, setup=plain, kept=kept, steps=steps)


def renumbered(value: T, kind: Any, first: Sequence[int] = ()) -> T:
    """With its storages numbered from zero and without gaps: `first`, and then the others in their order."""
    plain = msgspec.to_builtins(value, builtin_types=(bytes,))
    holders = list(_holders(plain))
    order = dict.fromkeys([*first, *sorted({holder["storage"] for holder in holders})])
    numbers = {storage: number for number, storage in enumerate(order)}
    for holder in holders:
        holder["storage"] = numbers[holder["storage"]]
    return msgspec.convert(plain, kind)


def whole_view(storage: int, size: int) -> View:
    return View(storage, "uint8", (size,), (1,))


def _is_blank(step: Step) -> bool:
    is_zeros = isinstance(step, TorchOp) and step.name.startswith(("zeros", "new_zeros"))
    return is_zeros or (isinstance(step, Allocate) and not step.contents)


def _views_in(operands: Any) -> Iterator[View]:
    return (msgspec.convert(holder, View) for holder in _holders(operands))


def _holders(plain: Any) -> Iterator[dict[str, Any]]:
    if isinstance(plain, dict) and "storage" in plain:
        yield plain
    for item in plain.values() if isinstance(plain, dict) else plain if isinstance(plain, list | tuple) else ():
        yield from _holders(item)
