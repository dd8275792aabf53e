"""The cases of the checkout's GEMMs."""

from dataclasses import replace
from functools import partial
from typing import Any
from unittest import mock

import torch

from flopwatch import Case

from ..gemm.gluon_cases import HALF_PRECISION, published_shape, target_of
from ..gemm.mxfp4 import mxfp4_case
from ..gemm.problem import Shape, empty_output, gemm_case
from .kernel_file import KernelFile, compiled_with, hinted

TILE = 256
# v3's file holds both kernels, and asks its reader to put the second in the place of the first.
PADDED, SWIZZLED = "v3_lds_padding", "v3_lds_swizzling"
# One workgroup for each processor, which gave the published bandwidth.
MEMORY_BOUND = Shape(32, 65536, 8192)


def cases(file: KernelFile) -> list[Case]:
    kernel = file.path.parent.relative_to(file.checkout / "kernels/gemm").as_posix()
    dtypes = ["mxfp4"] if "a4w4" in kernel else ["bf8"] if "a8w8" in kernel else HALF_PRECISION
    found = []
    for dtype in dtypes:
        shape = published_shape(kernel, dtype)
        # K is often a constant of the code, so only M and N are smaller. Some kernels fix their number of tiles too.
        side = TILE if "GRID_MN" in file.source.constants else 2 * TILE
        launch = partial(_matmul, file, shape.m // TILE * (shape.n // TILE))
        fields: dict[str, Any] = {"small": shape._replace(m=side, n=side), "targets": [target_of(kernel)]}
        if dtype == "mxfp4":
            found.append(mxfp4_case(kernel, shape, launch, **fields))
        else:
            found.append(gemm_case(kernel, dtype, shape, launch, **fields))
        if {PADDED, SWIZZLED} <= file.source.jitted.keys():
            found.append(gemm_case(f"{kernel}_swizzled", dtype, shape, partial(_swizzled, file, launch), **fields))
    return found


def memory_bound_cases(file: KernelFile) -> list[Case]:
    m, n, k = shape = MEMORY_BOUND
    launch, small = partial(_matmul, file, n // TILE), shape._replace(n=2 * TILE)
    case = gemm_case("memory_bound", "fp16", shape, launch, small=small, targets=["gfx950"])
    return [replace(case, bytes_moved=(m * k + k * n + m * n) * torch.float16.itemsize)]


def _matmul(file: KernelFile, tiles: int, a: torch.Tensor, b: torch.Tensor, *scales: torch.Tensor) -> torch.Tensor:
    with file.loaded() as module, compiled_with(module, {"GRID_MN": tiles}):
        if hasattr(module, "matmul"):
            return hinted(module.matmul)(a, b, *scales)
        c = empty_output(a, b)
        hinted(module.matmul_kernel_only)(a, b.T, c)
        return c


def _swizzled(file: KernelFile, launch: partial[torch.Tensor], a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    with file.loaded() as module, mock.patch.object(module, PADDED, getattr(module, SWIZZLED)):
        return launch(a, b)
