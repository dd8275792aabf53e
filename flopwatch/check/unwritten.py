"""Which outputs must be written in full, where no reference says so, and which of their elements were not."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import torch

from ..build.recipe import Launch, Recipe, View
from ..suites.tensors import POISON, bits_of

# Runs take turns, so that an unwritten element shows even where the right value looks like one of them.
POISONS = (POISON, 0x5A)
BY_DESIGN = "If that is by design, as padding is, return only the part that is written, or give the case a check=."


def main_outputs(recipe: Recipe | None) -> list[int]:
    """The first output, and any other that has the inputs' sizes and that no second launch is given.

    The rest may be workspaces, which libraries return for a backward pass and fill only as far as they need.
    Of a native launcher, which has no recipe, nothing is known but the order.
    """
    if recipe is None:
        return [0]
    if recipe.in_place:
        return []
    sizes = {1} | {size for view in recipe.inputs for size in _sizes_within(view.shape)}
    launches = list(recipe.choose().launches())
    return [
        index
        for index, view in enumerate(recipe.outputs)
        if index == 0 or (sizes.issuperset(view.shape) and sum(_is_given(each, view) for each in launches) == 1)
    ]


def is_poison(tensor: torch.Tensor) -> bool:
    """As an input that was made with `torch.empty` is."""
    return bool(_holds(tensor, POISON).all())


def may_hold_poison(tensor: torch.Tensor, mask: torch.Tensor) -> bool:
    """After a run with the first poison. The mask chooses the elements that count."""
    return bool(((_holds(tensor, POISONS[0]) | _is_nan(tensor)) & mask).any())


def following_poison(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """Of one output under each poison: the elements that are the poison, or a NaN that was made from it."""
    return (_holds(first, POISONS[0]) & _holds(second, POISONS[1])) | (_is_nan(first) & ~_is_nan(second))


def unwritten_fault(flags: Sequence[torch.Tensor], indices: Iterable[int]) -> str | None:
    """`flags` has the unwritten elements of each output."""
    for index in indices:
        if index < len(flags) and (count := int(flags[index].sum())):
            shape = tuple(flags[index].shape) or (1,)
            first = [int(at) for at in np.unravel_index(int(flags[index].flatten().byte().argmax()), shape)]
            return (
                f"In {f'output {index}' if flags[1:] else 'the output'}, {count:,} of the {math.prod(shape):,} "
                f"elements are unwritten or made from unwritten memory, of which the first is {first}. "
                f"Check the grid and the masks. {BY_DESIGN}"
            )
    return None


def _sizes_within(shape: tuple[int, ...]) -> set[int]:
    """A launcher may merge neighbouring dimensions."""
    return {math.prod(shape[start:end]) for end in range(len(shape) + 1) for start in range(end)}


def _is_given(launch: Launch, view: View) -> bool:
    return any(getattr(getattr(each, "base", each), "storage", None) == view.storage for each in launch.arguments)


def _holds(tensor: torch.Tensor, poison: int) -> torch.Tensor:
    bits = bits_of(tensor)
    is_poison = bits == int.from_bytes(bytes([poison]) * bits.element_size(), signed=bits.dtype.is_signed)
    return is_poison if bits.shape == tensor.shape else is_poison.all(-1)


def _is_nan(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.element_size() > 1 and (tensor.is_floating_point() or tensor.is_complex()):
        return tensor.isnan()
    return torch.zeros_like(tensor, dtype=torch.bool)
