"""The top rung: one program for each processor, which walks its tiles through tensor descriptors.

The loops over tiles and over K are pipelined as one, so a tile's first loads overlap the last tile's store.
"""

from functools import cache
from typing import Any

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from ...architecture import architecture
from ..problem import empty_output
from .tiling import CANDIDATES, GROUP_ROWS, tile_origin


@triton.jit
def _described(matrix, rows, columns, BLOCK_ROWS: tl.constexpr, BLOCK_COLUMNS: tl.constexpr):
    if isinstance(matrix, tl.tensor_descriptor):
        return matrix
    else:  # noqa: RET505 (Triton compiles whatever follows a return)
        return tl.make_tensor_descriptor(matrix, [rows, columns], [columns, 1], [BLOCK_ROWS, BLOCK_COLUMNS])


@triton.jit
def persistent_gemm(
    A,
    B_T,
    C,
    M,
    N,
    K,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
    STORE_BN: tl.constexpr,
    GROUP: tl.constexpr,
    PROGRAMS: tl.constexpr,
):
    a, b_t, c = _described(A, M, K, BM, BK), _described(B_T, N, K, BN, BK), _described(C, M, N, BM, STORE_BN)
    # The store counts tiles for itself: sharing the loads' count would tie it to their pipeline stage.
    finished = tl.program_id(0)
    for tile in tl.range(tl.program_id(0), tl.cdiv(M, BM) * tl.cdiv(N, BN), PROGRAMS, flatten=True):
        row, column = tile_origin(tile, M, N, BM, BN, GROUP)
        acc = tl.zeros((BM, BN), tl.float32)
        for step in range(tl.cdiv(K, BK)):
            acc = tl.dot(a.load([row, step * BK]), b_t.load([column, step * BK]).T, acc)

        row, column = tile_origin(finished, M, N, BM, BN, GROUP)
        finished += PROGRAMS
        if STORE_BN == BN:
            c.store([row, column], acc.to(c.dtype))
        else:
            left, right = acc.reshape(BM, 2, STORE_BN).permute(0, 2, 1).split()
            c.store([row, column], left.to(c.dtype))
            c.store([row, column + STORE_BN], right.to(c.dtype))


def _fit_descriptors(arguments: dict[str, Any]) -> None:
    for name, sides in {"A": ("BM", "BK"), "B_T": ("BN", "BK"), "C": ("BM", "STORE_BN")}.items():
        if isinstance(arguments[name], TensorDescriptor):
            arguments[name].block_shape = [arguments[side] for side in sides]


@cache
def _autotuned(target: str, element_bytes: int) -> Any:
    configs = [
        triton.Config(
            tiling.block(element_bytes) | {"STORE_BN": tiling.n // 2 if tiling.split_store else tiling.n},
            num_warps=tiling.warps,
            num_stages=tiling.stages,
            pre_hook=_fit_descriptors,
        )
        for tiling in CANDIDATES[target]
    ]
    return triton.autotune(configs, key=["M", "N", "K"])(persistent_gemm)


def v4_tuned(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    (m, k), n, c, target = a.shape, b.shape[1], empty_output(a, b), architecture()
    programs = torch.cuda.get_device_properties(a.device).multi_processor_count
    matrices = [a, b.T, c]
    # AMD's compiler turns descriptors back into pointers, and knows their alignment only if the kernel made them.
    if target == "sm90":
        matrices = [TensorDescriptor.from_tensor(matrix, [1, 1]) for matrix in matrices]

    def grid(block: dict[str, Any]) -> tuple[int]:
        return (min(programs, triton.cdiv(m, block["BM"]) * triton.cdiv(n, block["BN"])),)

    _autotuned(target, a.element_size())[grid](*matrices, m, n, k, GROUP=GROUP_ROWS, PROGRAMS=programs)
    return c
