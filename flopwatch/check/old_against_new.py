"""Holds the new side's outputs against the old side's, in the emulator and on the GPU alike."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch

from ..build.artifact import Artifact, Problem
from ..build.recipe import Recipe
from ..case import Case
from ..core.agreement import Agreement
from ..core.floats import MANTISSAS, coarsest, float_type, float_types
from ..core.text import counted
from ..suites.tensors import storage_bytes, tensors_in
from .allowance import noises_for
from .difference import OutputDifference
from .expectation import output_names, rounding_for
from .reference import changed_among, same_bits
from .rounding import Rounding, has_atomics
from .tolerance import default_tolerance
from .unwritten import main_outputs

# The old side runs at most so often on nudged inputs, in pairs of opposite sign.
NUDGED_RUNS = 8
# Far from any seed of the inputs, whose values a nudge must not follow.
NUDGE_SEED = 0x5EED0000
# A nudge is at least this many steps of the input's own type. In FP32 it also has to stand for a long sum's order.
NUDGE_STEPS, FINEST_NUDGE = 1.5, {"float64": 2.0**-40, "float32": 2.0**-15}
# Two neighbours in an output's type never differ, and no type explains more than the last.
NEIGHBOURS, MOST_TOLERANCE = 1.25, 0.32

Picks = tuple[int, ...]
# Changes a fresh set of inputs, and returns it.
Nudge = Callable[[Sequence[Any]], Sequence[Any]]


class Incomparable(Exception):
    """Says why, as the end of a sentence."""


class Observation(NamedTuple):
    """What one run of one side left."""

    # None if it is native.
    recipe: Recipe | None
    # The inputs before the run.
    given: list[torch.Tensor]
    # What `watched` gives, and of each the elements that the run wrote for good.
    tensors: list[torch.Tensor]
    counted: list[torch.Tensor]
    in_place: bool


def watched(outputs: Sequence[torch.Tensor], inputs: Sequence[Any], in_place: bool) -> list[torch.Tensor]:
    """The outputs; or of a launcher that works in place, the inputs and then whatever else it may have written."""
    own = tensors_in(inputs) if in_place else []
    storages = {tensor.untyped_storage().data_ptr() for tensor in own}
    return [each.detach() for each in (*own, *(t for t in outputs if t.untyped_storage().data_ptr() not in storages))]


def agreement_of(
    old: Artifact, new: Artifact, difference: Callable[[Picks, Picks], str | None], where: Callable[[], str]
) -> Agreement:
    """Each autotune configuration of the new side is held against its namesake, or else the old side's first.

    `difference` takes the picks of both, and raises Incomparable. `where` says afterwards what it covered.
    """
    recipe = new.problem.recipe if new.problem else None
    variants, left_out, obstacle = recipe.variants() if recipe else [()], 0, None
    for picks in variants:
        namesake = old.picks(recipe.label(picks) if recipe else None) or ()
        try:
            if not _is_same_code(old, namesake, new, picks) and (found := difference(namesake, picks)):
                return Agreement(where(), recipe.about(picks, found) if recipe and variants[1:] else found, picks)
        except Incomparable as error:
            left_out, obstacle = left_out + 1, obstacle or str(error)
    if left_out == len(variants):
        return Agreement(obstacle=obstacle)
    return Agreement(where(), obstacle=obstacle, unchecked_configs=left_out)


def difference_between(
    case: Case, old: Observation, new: Observation, rerun: Callable[[Nudge], list[torch.Tensor] | None]
) -> str | None:
    """`rerun` gives the old side's tensors for nudged inputs, or None if it cannot."""
    if not are_equal(old.given, new.given):
        raise Incomparable("the two sides' inputs are not equal")
    if old.in_place != new.in_place or (not new.in_place and len(old.tensors) != len(new.tensors)):
        return f"It returns {_returned(new)}, and returned {_returned(old)}."
    names, pairs = _names(new), list(enumerate(zip(old.tensors, new.tensors, strict=False)))
    for index in set(main_outputs(old.recipe)) & set(main_outputs(new.recipe)) if not new.in_place else ():
        before, now = (tuple(side.tensors[index].shape) for side in (old, new))
        if before != now:
            return f"{names[index]} has shape {now}, and had {before}."
    # A workspace of another size has another layout.
    masks = {i: old.counted[i] & new.counted[i] for i, (before, now) in pairs if before.shape == now.shape}
    _require_something(old, new, masks)
    rounding = rounding_for(old.recipe, old.given).with_that_of(rounding_for(new.recipe, new.given))
    differences = {
        index: OutputDifference(
            old.tensors[index], new.tensors[index], mask, _tolerance(case, rounding, old, new, index)
        )
        for index, mask in masks.items()
    }
    # Where workgroups draw their places from a counter, any order is as good as another.
    may_reorder = all(side.recipe is None or has_atomics(side.recipe) for side in (old, new))
    doubts = {i: each for i, each in differences.items() if not (may_reorder and each.is_reordering)}
    nudges = _nudges(rounding) if case.tolerance is None else iter(())
    for runs in range(NUDGED_RUNS + 1):
        if not (doubts := {index: each for index, each in doubts.items() if each.unexplained()}):
            return None
        if runs > 1 and (hopeless := {index: each for index, each in doubts.items() if each.is_hopeless}):
            doubts = hopeless
            break
        if not ((nudge := next(nudges, None)) and (strayed := rerun(nudge))):
            break
        for index, each in doubts.items():
            if index < len(strayed) and strayed[index].shape == old.tensors[index].shape:
                each.allow_for(strayed[index])
    index = min(doubts)
    return f"{names[index]} differs {doubts[index].unexplained()}"


def are_equal(old: Sequence[torch.Tensor], new: Sequence[torch.Tensor]) -> bool:
    return [(t.dtype, t.shape) for t in old] == [(t.dtype, t.shape) for t in new] and all(map(same_bits, old, new))


def _is_same_code(old: Artifact, old_picks: Picks, new: Artifact, new_picks: Picks) -> bool:
    if not (old.problem and new.problem and old.problem.check_hash == new.problem.check_hash):
        return False
    recipes = old.problem.recipe.choose(old_picks), new.problem.recipe.choose(new_picks)
    return len({Problem(recipe, "").code_hash for recipe in recipes}) == 1


def _returned(side: Observation) -> str:
    return "nothing" if side.in_place else counted(len(side.tensors), "tensor")


def _names(side: Observation) -> list[str]:
    if not side.in_place:
        return output_names(len(side.tensors))
    return [f"Input {i}" if i < len(side.given) else "A tensor that it writes" for i in range(len(side.tensors))]


def _require_something(old: Observation, new: Observation, masks: dict[int, torch.Tensor]) -> None:
    inputs, places = len(new.given) * new.in_place, set(masks)
    if inputs:
        changed = (changed_among(side.tensors[:inputs], side.given) for side in (old, new))
        places -= set(range(inputs)).difference(*changed)
    if not places:
        raise Incomparable("the launcher returns nothing and changes no input. Let it return its outputs")
    if any(masks[index].numel() for index in places) and not any(masks[index].any() for index in places):
        raise Incomparable("no element was written by the workgroups that ran on both sides")


def _tolerance(case: Case, rounding: Rounding, old: Observation, new: Observation, index: int) -> float:
    if case.tolerance is not None:
        return case.tolerance
    own = [torch.view_as_real(t) if t.is_complex() else t for t in (old.tensors[index], new.tensors[index])]
    if not (types := float_types(tensor.dtype for tensor in own)) or MANTISSAS[coarsest(types)] < 2:
        return 0.0
    sure, narrow = noises_for(rounding, own, [*old.tensors, *new.tensors], new.given)
    on_the_way = ((narrow or sure).working, sure.factors or sure.working, sure.atomics or sure.working)
    mantissa = min(max(MANTISSAS[name], MANTISSAS["bfloat16"]) for name in on_the_way)
    # Both sides round.
    both = math.sqrt(2) * default_tolerance(new.given, own[0], own[1], case.flops, mantissa)
    return min(max(both, NEIGHBOURS * 2.0 ** -MANTISSAS[coarsest(types)]), MOST_TOLERANCE)


def _nudges(rounding: Rounding) -> Iterator[Nudge]:
    narrow = rounding.values | rounding.factors | rounding.atomics
    least = max((2.0 ** -max(MANTISSAS[name], MANTISSAS["bfloat16"]) for name in narrow), default=0.0)
    for run in range(NUDGED_RUNS):
        yield partial(_nudged, seed=run // 2, sign=(-1) ** run, least=least)


def _nudged(inputs: Sequence[Any], seed: int, sign: int, least: float) -> Sequence[Any]:
    """Floats of 8 bits cannot be moved by a little. Those that hold whole numbers may be indices, so they come last."""
    floats = [each.detach() for each in tensors_in(inputs) if each.is_floating_point() and each.element_size() > 1]
    movable = [each for each in floats if each.frac().nan_to_num(0).any()] or floats
    for number, tensor in enumerate({each.untyped_storage().data_ptr(): each for each in movable}.values()):
        name, data = float_type(tensor.dtype) or "", storage_bytes(tensor)
        values = data[: len(data) - len(data) % tensor.element_size()].view(tensor.dtype)
        size = NUDGE_STEPS * max(least, FINEST_NUDGE.get(name, 2.0 ** -MANTISSAS[name]))
        generator = torch.Generator(values.device).manual_seed(NUDGE_SEED + NUDGED_RUNS * number + seed)
        noise = torch.empty_like(values, dtype=torch.promote_types(values.dtype, torch.float32))
        values.copy_(noise.uniform_(-size, size, generator=generator).mul_(sign).add_(1).mul_(values))
    return inputs
