"""B in a left and a right half: one is read while the other is multiplied, which frees 64 registers."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.amd.cdna4.async_copy import wait_group

from ...tiles.launch import Matmul
from ...tiles.layouts import A16W16, HALF, TILE, A, B
from ...tiles.order import row_major_tile
from ...tiles.product import pinned_mfma, store, zeros
from ...tiles.streams import fetch, stream
from .v4_global_prefetch import fetch_step

STORE = gl.constexpr(gl.BlockedLayout([1, 8], [4, 16], [4, 1], [1, 0]))


@gluon.jit
def v7_sliceN(a, b, c, M, N, K):
    row, column = row_major_tile(N)
    a_rows = stream(A16W16, A, a, row, K, TILE)
    left, right = stream(A16W16, B, b, column, K, HALF), stream(A16W16, B, b, column + HALF, K, HALF)
    steps = K // A16W16.value.block_k
    gl.assume(steps > 3)

    # A step is two groups: A with B's left half, then the right half.
    for step in gl.static_range(2):
        fetch_step(a_rows, left, step, step)
        fetch(right, step, step)
    wait_group(3)
    a_operand, b_left = a_rows.read(0), left.read(0)

    c_left, c_right = zeros(A16W16, TILE, HALF), zeros(A16W16, TILE, HALF)
    for k in range(0, steps - 2, 2):
        for slot in gl.static_range(2):
            c_left = pinned_mfma(a_operand, b_left, c_left)
            wait_group(2)
            b_right = right.read(slot)
            fetch_step(a_rows, left, slot, k + slot + 2)

            c_right = pinned_mfma(a_operand, b_right, c_right)
            wait_group(2)
            a_operand, b_left = a_rows.read(1 - slot), left.read(1 - slot)
            fetch(right, slot, k + slot + 2)

    # The last two steps have nothing to fetch.
    c_left = pinned_mfma(a_operand, b_left, c_left)
    wait_group(0)
    c_right = pinned_mfma(a_operand, right.read(0), c_right)
    a_operand = a_rows.read(1)
    c_left = pinned_mfma(a_operand, left.read(1), c_left)
    b_right = right.read(1)
    store(c + row * N + column, N, c_left, STORE)
    c_right = pinned_mfma(a_operand, b_right, c_right)
    store(c + row * N + column + HALF, N, c_right, STORE)


matmul = Matmul(v7_sliceN, k_multiple=128, min_k=256)
