"""Copies from memory straight to LDS: no registers in between, and no LDS writes. The reads conflict four ways."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.amd.cdna4.async_copy import buffer_load_to_shared, commit_group, wait_group

from ...tiles.launch import Matmul
from ...tiles.layouts import A16W16, TILE, A, B, offsets_of, operand_layout
from ...tiles.order import row_major_tile
from ...tiles.product import mfma, store, zeros
from .v0_naive import BLOCK_K, LOAD

ROW_MAJOR = gl.constexpr(gl.SwizzledSharedLayout(1, 1, 1, order=[1, 0]))


@gluon.jit
def v2_async_copy(a, b, c, M, N, K):
    row, column = row_major_tile(N)
    a_rows = gl.allocate_shared_memory(a.dtype.element_ty, [TILE, BLOCK_K], ROW_MAJOR)
    b_rows = gl.allocate_shared_memory(b.dtype.element_ty, [TILE, BLOCK_K], ROW_MAJOR)
    offsets = offsets_of(TILE, BLOCK_K, K, 1, LOAD)
    ks = gl.arange(0, BLOCK_K, gl.SliceLayout(0, LOAD))[None, :]

    acc = zeros(A16W16, TILE, TILE)
    for k in range(0, K, BLOCK_K):
        buffer_load_to_shared(a_rows, a + row * K + k, offsets, mask=ks < K - k)
        buffer_load_to_shared(b_rows, b + column * K + k, offsets, mask=ks < K - k)
        commit_group()
        wait_group(0)
        acc = mfma(a_rows.load(operand_layout(A16W16, A)), b_rows.permute([1, 0]).load(operand_layout(A16W16, B)), acc)

    store(c + row * N + column, N, acc)


matmul = Matmul(v2_async_copy, k_multiple=16, min_k=16)
