"""What a case's output should be."""

from collections.abc import Sequence
from typing import Any

import torch

from ..case import Case
from ..suites.tensors import tensors_in


def expected_outputs(case: Case, inputs: Sequence[Any]) -> list[torch.Tensor]:
    """The reference's outputs, in full precision and safe from later writes to the inputs."""
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    try:
        outputs = [output.detach().clone() for output in tensors_in(case.reference(*inputs))]
    except Exception as error:
        raise RuntimeError("The case's reference raised an error.") from error
    if not outputs:
        raise TypeError("The case's reference must return a tensor, or a tuple of tensors.")
    if any(o.is_floating_point() and o.numel() and bool(o.isnan().all()) for o in outputs):
        raise ValueError("The case's reference is NaN throughout, so it checks nothing. Are the inputs initialised?")
    return outputs
