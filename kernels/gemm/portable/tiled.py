"""Rungs v0 to v3: one program for each output tile. They are one kernel, launched with one more idea each time."""

import torch
import triton
import triton.language as tl

from ...architecture import architecture
from ..problem import empty_output
from .tiling import GROUP_ROWS, LARGE, SMALL, Tiling, tile_origin


@triton.jit
def tiled_gemm(A, B, C, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, GROUP: tl.constexpr):
    row, column = tile_origin(tl.program_id(0), M, N, BM, BN, GROUP)
    m, n, k = row + tl.arange(0, BM), column + tl.arange(0, BN), tl.arange(0, BK)
    a = A + m[:, None] * K + k[None, :]
    b = B + n[None, :] * K + k[:, None]
    acc = tl.zeros((BM, BN), tl.float32)
    for _ in range(0, K, BK):
        acc = tl.dot(tl.load(a), tl.load(b), acc)
        a += BK
        b += BK
    tl.store(C + m[:, None] * N + n[None, :], acc.to(C.dtype.element_ty))


def _launch(a: torch.Tensor, b: torch.Tensor, tiling: Tiling, group: int = 1) -> torch.Tensor:
    (m, k), n, block = a.shape, b.shape[1], tiling.block(a.element_size())
    if m % block["BM"] or n % block["BN"] or k % block["BK"]:
        raise ValueError(f"{m}x{n}x{k} is not a whole number of {block['BM']}x{block['BN']}x{block['BK']} tiles.")
    c = empty_output(a, b)
    grid = (m // tiling.m * (n // tiling.n),)
    tiled_gemm[grid](a, b, c, m, n, k, **block, GROUP=group, num_warps=tiling.warps, num_stages=tiling.stages)
    return c


def v0_naive(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """Small tiles in row order. Each step loads, waits, and multiplies."""
    return _launch(a, b, SMALL)


def v1_large_tiles(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """Tiles as large as the registers allow, so that each byte loaded feeds more multiplications."""
    return _launch(a, b, LARGE[architecture()]._replace(stages=1))


def v2_pipelined(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """Later steps load while this one multiplies."""
    return _launch(a, b, LARGE[architecture()])


def v3_grouped(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """Programs that run together cover a squarer patch of C, and so share more of A and B in L2."""
    return _launch(a, b, LARGE[architecture()], GROUP_ROWS)
