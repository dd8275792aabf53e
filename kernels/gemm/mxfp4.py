"""The MXFP4 GEMM problem: e2m1 values, two to a byte, with a power-of-two scale for every 32 along K."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from flopwatch import Case

from .problem import Shape

VALUES_PER_SCALE = 32
# By code, after the OCP Microscaling Formats specification. Codes 8 to 15 are their negatives.
E2M1 = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)
E8M0_BIAS = 127
# torch._scaled_mm wants scales for a multiple of this many rows. It reads only those of the rows that it is given.
SCALE_ROWS = 128


def inputs(shape: Shape, device: torch.device) -> tuple[torch.Tensor, ...]:
    """A as (M, K/2) and B as (N, K/2); their scales, column-major; and the same scales row-major, for the vendor."""
    random_bytes = partial(torch.randint, dtype=torch.uint8, device=device)
    values = [random_bytes(0, 256, (rows, shape.k // 2)) for rows in (shape.m, shape.n)]
    # From 1/8 to 1: varied enough that a misplaced scale shows, and close enough that every block counts.
    scales = [
        random_bytes(E8M0_BIAS - 3, E8M0_BIAS + 1, (shape.k // VALUES_PER_SCALE, rows)).T for rows in (shape.m, shape.n)
    ]
    return *values, *scales, *(scale.contiguous() for scale in scales)


def dequantise(packed: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
    """The first value of a byte is its low half."""
    by_code = [*E2M1, *(-value for value in E2M1)]
    pairs = torch.tensor([(low, high) for high in by_code for low in by_code], device=packed.device)
    blocks = pairs[packed.int()].reshape(*scales.shape, VALUES_PER_SCALE)
    return (blocks * torch.exp2(scales.float() - E8M0_BIAS)[..., None]).flatten(1)


def reference(
    a: torch.Tensor, b: torch.Tensor, a_scales: torch.Tensor, b_scales: torch.Tensor, *_: torch.Tensor
) -> torch.Tensor:
    return dequantise(a, a_scales) @ dequantise(b, b_scales).T


def _padded(scales: torch.Tensor) -> torch.Tensor:
    missing = -len(scales) % SCALE_ROWS
    return torch.nn.functional.pad(scales, (0, 0, 0, missing), value=E8M0_BIAS) if missing else scales


def vendor(a: torch.Tensor, b: torch.Tensor, *scales: torch.Tensor) -> torch.Tensor:
    """hipBLASLt, from ROCm 7."""
    a_scales, b_scales = (_padded(scale).view(torch.float8_e8m0fnu) for scale in scales[2:])
    a, b = a.view(torch.float4_e2m1fn_x2), b.view(torch.float4_e2m1fn_x2)
    return torch._scaled_mm(a, b.T, a_scales, b_scales, out_dtype=torch.bfloat16)


def mxfp4_case(kernel: str, shape: Shape, launch: Callable[..., Any], *, small: Shape, **fields: Any) -> Case:
    """The case `gemm/<kernel>/mxfp4/<shape>` for `launch(a, b, a_scales, b_scales) -> c`."""
    return Case(
        name=f"gemm/{kernel}/mxfp4/{shape}",
        inputs=partial(inputs, shape),
        small_inputs=partial(inputs, small),
        launch=lambda *tensors: launch(*tensors[:4]),
        reference=reference,
        flops=shape.flops,
        baselines={"torch": vendor},
        **fields,
    )
