"""Explicit layouts and nothing more: load through pointers, convert to the MFMA's layouts, multiply."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from ...tiles.launch import Matmul
from ...tiles.layouts import A16W16, TILE, A, B, accumulator_layout, offsets_of, operand_layout
from ...tiles.order import row_major_tile
from ...tiles.product import mfma, zeros

# A lane loads 16 bytes, and eight lanes span a row of the step.
LOAD = gl.constexpr(gl.BlockedLayout([1, 8], [8, 8], [4, 1], [1, 0]))
BLOCK_K = gl.constexpr(A16W16.value.block_k)


@gluon.jit
def v0_naive(a, b, c, M, N, K):
    row, column = row_major_tile(N)
    offsets = offsets_of(TILE, BLOCK_K, K, 1, LOAD)
    a_pointers, b_pointers = a + row * K + offsets, b + column * K + offsets
    ks = gl.arange(0, BLOCK_K, gl.SliceLayout(0, LOAD))[None, :]

    acc = zeros(A16W16, TILE, TILE)
    for k in range(0, K, BLOCK_K):
        # Each masked load becomes a branch.
        a_rows = gl.load(a_pointers, mask=ks < K - k, other=0.0)
        b_rows = gl.load(b_pointers, mask=ks < K - k, other=0.0)
        a_operand = gl.convert_layout(a_rows, operand_layout(A16W16, A))
        b_operand = gl.convert_layout(b_rows.permute(1, 0), operand_layout(A16W16, B))
        acc = mfma(a_operand, b_operand, acc)
        a_pointers += BLOCK_K
        b_pointers += BLOCK_K

    c_pointers = c + row * N + column + offsets_of(TILE, TILE, N, 1, accumulator_layout(A16W16))
    gl.store(c_pointers, acc.to(c.dtype.element_ty))


matmul = Matmul(v0_naive, k_multiple=16, min_k=16)
