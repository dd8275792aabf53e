"""Buffer loads: a scalar base and fixed offsets replace the pointers, and the hardware's bounds check the branches."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.amd.cdna4 import buffer_load

from ...tiles.launch import Matmul
from ...tiles.layouts import A16W16, TILE, A, B, offsets_of, operand_layout
from ...tiles.order import row_major_tile
from ...tiles.product import mfma, store, zeros
from .v0_naive import BLOCK_K, LOAD


@gluon.jit
def v1_buffer_load(a, b, c, M, N, K):
    row, column = row_major_tile(N)
    offsets = offsets_of(TILE, BLOCK_K, K, 1, LOAD)
    ks = gl.arange(0, BLOCK_K, gl.SliceLayout(0, LOAD))[None, :]

    acc = zeros(A16W16, TILE, TILE)
    for k in range(0, K, BLOCK_K):
        # A masked lane is sent out of bounds, where it reads zero.
        a_rows = buffer_load(a + row * K + k, offsets, mask=ks < K - k)
        b_rows = buffer_load(b + column * K + k, offsets, mask=ks < K - k)
        a_operand = gl.convert_layout(a_rows, operand_layout(A16W16, A))
        b_operand = gl.convert_layout(b_rows.permute(1, 0), operand_layout(A16W16, B))
        acc = mfma(a_operand, b_operand, acc)

    store(c + row * N + column, N, acc)


matmul = Matmul(v1_buffer_load, k_multiple=16, min_k=16)
