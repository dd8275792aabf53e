"""What a case should give, and whether some outputs agree with it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from ..build.artifact import Artifact
from ..case import Case
from ..suites.tensors import tensors_in
from .reference import expected_outputs
from .rounding import rounding_of
from .tolerance import mismatch


class Comparison(NamedTuple):
    # What is wrong, if anything.
    fault: str | None = None
    # What is worth knowing though it is not wrong.
    note: str | None = None


class Expectation:
    def __init__(self, case: Case, fresh_inputs: Callable[[], Sequence[Any]], is_small: bool = False) -> None:
        """`fresh_inputs` gives an untouched copy of the same inputs on every call."""
        self.case = case
        self.flops = None if is_small else case.flops
        self.expected = expected_outputs(case, fresh_inputs())

    def compare(
        self,
        outputs: Sequence[torch.Tensor],
        inputs: Sequence[Any],
        artifact: Artifact | None,
        picks: tuple[int, ...] = (),
        masks: Sequence[torch.Tensor] | None = None,
    ) -> Comparison:
        """`inputs` are as the launcher left them. A baseline has no artifact. Masks choose the elements that count."""
        tf32 = artifact is not None and (
            artifact.problem is None or "tf32" in rounding_of(artifact.problem.recipe).factors
        )
        with torch.no_grad():
            return Comparison(
                mismatch(self.case, tensors_in(inputs), outputs, self.expected, masks, tf32=tf32, flops=self.flops)
            )
