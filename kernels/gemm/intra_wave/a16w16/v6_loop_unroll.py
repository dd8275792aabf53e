"""Two steps a trip, in two sets of operand registers: slots become constants, and nothing is handed over.

If the compiler keeps both sets live, they and the accumulator need all 512 registers. With offsets of its own for
B, this kernel can spill: see docs/reference/kernels.md.
"""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.amd.cdna4.async_copy import wait_group

from ...tiles.launch import Matmul
from ...tiles.layouts import A16W16, TILE, A, B
from ...tiles.order import row_major_tile
from ...tiles.product import mfma, store, zeros
from ...tiles.streams import stream
from .v4_global_prefetch import fetch_step

STORE = gl.constexpr(gl.BlockedLayout([1, 8], [2, 32], [4, 1], [1, 0]))


@gluon.jit
def v6_loop_unroll(a, b, c, M, N, K):
    row, column = row_major_tile(N)
    a_rows, b_rows = stream(A16W16, A, a, row, K, TILE), stream(A16W16, B, b, column, K, TILE)
    steps = K // A16W16.value.block_k
    gl.assume(steps > 3)

    fetch_step(a_rows, b_rows, 0, 0)
    fetch_step(a_rows, b_rows, 1, 1)
    wait_group(1)
    a_even, b_even = a_rows.read(0), b_rows.read(0)

    acc = zeros(A16W16, TILE, TILE)
    for k in range(0, steps - 2, 2):
        acc = mfma(a_even, b_even, acc)
        wait_group(0)
        fetch_step(a_rows, b_rows, 0, k + 2)
        a_odd, b_odd = a_rows.read(1), b_rows.read(1)

        acc = mfma(a_odd, b_odd, acc)
        wait_group(0)
        fetch_step(a_rows, b_rows, 1, k + 3)
        a_even, b_even = a_rows.read(0), b_rows.read(0)

    acc = mfma(a_even, b_even, acc)
    wait_group(0)
    acc = mfma(a_rows.read(1), b_rows.read(1), acc)
    store(c + row * N + column, N, acc, STORE)


matmul = Matmul(v6_loop_unroll, k_multiple=128, min_k=256)
