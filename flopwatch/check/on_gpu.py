"""Checks what a build, a native launcher or a baseline gave on the GPU."""

from collections.abc import Sequence
from typing import Any

import torch

from ..build.artifact import Artifact
from ..case import Case
from ..suites.tensors import tensors_in
from .outcome import Check
from .rounding import rounding_of
from .tolerance import mismatch


def check_on_gpu(
    case: Case, artifact: Artifact | None, inputs: Sequence[Any], outputs: Any, expected: Sequence[torch.Tensor]
) -> Check:
    # A native launcher's code is unknown, and Triton's default for fp32 products is tf32.
    tf32 = artifact is not None and (artifact.problem is None or "tf32" in rounding_of(artifact.problem.recipe).factors)
    with torch.no_grad():
        fault = mismatch(case, tensors_in(inputs), tensors_in(outputs), expected, tf32=tf32, flops=case.flops)
    return Check("wrong" if fault else "ok", fault, "gpu")
