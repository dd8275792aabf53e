"""gelu(A x B + bias), finished in registers while the next tile's first loads are on their way."""

import torch
import triton
import triton.language as tl

from .portable.persistent import v4_tuned


@triton.jit
def bias_gelu(tile, bias):
    """The tanh form, as x * sigmoid(2u): one exponential and one reciprocal."""
    x = tile + bias
    # -2 * sqrt(2 / pi) * log2(e), and that times 0.044715.
    return tl.fdiv(x, 1 + tl.exp2(x * (-2.3022082 - 0.10294324 * x * x)))


def matmul(a: torch.Tensor, b: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    return v4_tuned(a, b, bias, bias_gelu)
