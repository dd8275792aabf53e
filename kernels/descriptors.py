"""Tensor descriptors on every target: made on the host for sm90's copy engine, and in the kernel for AMD."""

from collections.abc import Callable
from typing import Any

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from .architecture import architecture


def describable(tensor: torch.Tensor) -> Any:
    """AMD's compiler turns descriptors back into pointers, and knows their alignment only if the kernel made them."""
    return TensorDescriptor.from_tensor(tensor, [1] * tensor.ndim) if architecture() == "sm90" else tensor


def fit_descriptors(**blocks: tuple[str | int, ...]) -> Callable[[dict[str, Any]], None]:
    """An autotuner's hook that gives each named argument its block, as numbers or names of constants."""

    def hook(arguments: dict[str, Any]) -> None:
        for name, sides in blocks.items():
            if isinstance(arguments[name], TensorDescriptor):
                arguments[name].block_shape = [arguments[side] if isinstance(side, str) else side for side in sides]

    return hook


@triton.jit
def described(matrix, rows, columns, BLOCK_ROWS: tl.constexpr, BLOCK_COLUMNS: tl.constexpr):
    if isinstance(matrix, tl.tensor_descriptor):
        return matrix
    else:  # noqa: RET505 (Triton compiles whatever follows a return)
        return tl.make_tensor_descriptor(matrix, [rows, columns], [columns, 1], [BLOCK_ROWS, BLOCK_COLUMNS])
