"""Runs the function that a case gives as `check`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from ..core.errors import located, located_at
from ..suites.tensors import bits_of


def fault_by_own_check(
    check: Callable[[list[Any], list[Any], list[Any]], object],
    outputs: list[torch.Tensor],
    expected: list[torch.Tensor],
    inputs: list[torch.Tensor],
    masks: Sequence[torch.Tensor] | None,
) -> str | None:
    """Where only some elements were computed, the reference's stand in for the others."""
    if masks and not all(mask.all() for mask in masks):
        if [output.shape for output in outputs] != [want.shape for want in expected]:
            raise ValueError(
                "Only a sample of the output was computed, and the reference's has another shape, so it cannot fill "
                "the rest for the case's check. Give the case small_inputs."
            )
        outputs = list(map(_completed, outputs, expected, masks))
    try:
        answer = check(outputs, [want.clone() for want in expected], inputs)
    except AssertionError as error:
        return located(error, f"The case's check= refuses the output. {error}".strip())
    except Exception as error:
        raise RuntimeError("The case's check raised an error. For a wrong output, raise AssertionError.") from error
    # A lambda cannot assert, so it is likely to answer instead.
    is_answer = isinstance(answer, bool | np.bool_) or (isinstance(answer, torch.Tensor) and answer.dtype == torch.bool)
    if is_answer and not torch.as_tensor(answer).all():
        return located_at(check, "The case's check= refuses the output: it returned False.")
    return None


def _completed(got: torch.Tensor, want: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return torch.where(mask, bits_of(got), bits_of(want.to(got))).view(got.dtype)
