"""The top rung: one program for each processor, which walks its tiles through tensor descriptors.

The loops over tiles and over K are pipelined as one, so a tile's first loads overlap the last tile's store.
"""

from functools import cache
from typing import Any

import torch
import triton
import triton.language as tl

from ...architecture import architecture
from ...descriptors import describable, described, fit_descriptors
from ..problem import empty_output
from .tiling import CANDIDATES, GROUP_ROWS, tile_origin


@triton.jit
def _finish(c, row, column, tile, Bias, EPILOGUE: tl.constexpr):
    if EPILOGUE is not None:
        tile = EPILOGUE(tile, tl.load(Bias + column + tl.arange(0, tile.shape[1]))[None, :])
    c.store([row, column], tile.to(c.dtype))


@triton.jit
def persistent_gemm(
    A,
    B_T,
    C,
    Bias,
    M,
    N,
    K,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
    STORE_BN: tl.constexpr,
    GROUP: tl.constexpr,
    PROGRAMS: tl.constexpr,
    EPILOGUE: tl.constexpr,
):
    a, b_t, c = described(A, M, K, BM, BK), described(B_T, N, K, BN, BK), described(C, M, N, BM, STORE_BN)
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
            _finish(c, row, column, acc, Bias, EPILOGUE)
        else:
            left, right = acc.reshape(BM, 2, STORE_BN).permute(0, 2, 1).split()
            _finish(c, row, column, left, Bias, EPILOGUE)
            _finish(c, row, column + STORE_BN, right, Bias, EPILOGUE)


@cache
def _autotuned(target: str, element_bytes: int) -> Any:
    hook = fit_descriptors(A=("BM", "BK"), B_T=("BN", "BK"), C=("BM", "STORE_BN"))
    configs = [
        triton.Config(
            tiling.block(element_bytes) | {"STORE_BN": tiling.n // 2 if tiling.split_store else tiling.n},
            num_warps=tiling.warps,
            num_stages=tiling.stages,
            pre_hook=hook,
        )
        for tiling in CANDIDATES[target]
    ]
    return triton.autotune(configs, key=["M", "N", "K"])(persistent_gemm)


def v4_tuned(a: torch.Tensor, b: torch.Tensor, bias: torch.Tensor | None = None, epilogue: Any = None) -> torch.Tensor:
    """`epilogue(tile, bias)` is a Triton function that finishes each tile before it is stored."""
    (m, k), n, c = a.shape, b.shape[1], empty_output(a, b)
    programs = torch.cuda.get_device_properties(a.device).multi_processor_count

    def grid(block: dict[str, Any]) -> tuple[int]:
        return (min(programs, triton.cdiv(m, block["BM"]) * triton.cdiv(n, block["BN"])),)

    _autotuned(architecture(), a.element_size())[grid](
        *map(describable, (a, b.T, c)), bias, m, n, k, GROUP=GROUP_ROWS, PROGRAMS=programs, EPILOGUE=epilogue
    )
    return c
