"""A in halves too: C is four quadrants, and each one's MFMAs cover the read of one half and the copy of another."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.amd.cdna4.async_copy import wait_group

from ...tiles.launch import Matmul
from ...tiles.layouts import A16W16, HALF
from ...tiles.order import row_major_tile
from ...tiles.product import pinned_mfma, store, zero_quadrants
from ...tiles.streams import fetch, fetch_two_steps, half_streams
from .v7_sliceN import STORE


@gluon.jit
def multiply_quadrants(TILING: gl.constexpr, top, bottom, left, right, c, N, K):
    """Computes the tile that starts at `c` from four half streams."""
    steps = K // TILING.block_k
    gl.assume(steps > 3)

    fetch_two_steps(top, bottom, left, right)
    wait_group(6)
    b_left, a_top = left.read(0), top.read(0)

    top_left, bottom_left, top_right, bottom_right = zero_quadrants(TILING)
    for k in range(0, steps - 2, 2):
        for slot in gl.static_range(2):
            top_left = pinned_mfma(a_top, b_left, top_left)
            wait_group(5)
            a_bottom = bottom.read(slot)
            fetch(left, slot, k + slot + 2)

            bottom_left = pinned_mfma(a_bottom, b_left, bottom_left)
            wait_group(5)
            b_right = right.read(slot)
            fetch(top, slot, k + slot + 2)

            top_right = pinned_mfma(a_top, b_right, top_right)
            wait_group(5)
            b_left = left.read(1 - slot)
            fetch(bottom, slot, k + slot + 2)

            bottom_right = pinned_mfma(a_bottom, b_right, bottom_right)
            wait_group(5)
            a_top = top.read(1 - slot)
            fetch(right, slot, k + slot + 2)

    # The last two steps have nothing to fetch, so each wait leaves one group fewer.
    top_left = pinned_mfma(a_top, b_left, top_left)
    wait_group(5)
    a_bottom = bottom.read(0)
    bottom_left = pinned_mfma(a_bottom, b_left, bottom_left)
    wait_group(4)
    b_right = right.read(0)
    top_right = pinned_mfma(a_top, b_right, top_right)
    wait_group(3)
    b_left = left.read(1)
    bottom_right = pinned_mfma(a_bottom, b_right, bottom_right)
    wait_group(2)
    a_top = top.read(1)

    # Each quadrant is stored under the MFMAs of the next.
    top_left = pinned_mfma(a_top, b_left, top_left)
    wait_group(1)
    a_bottom = bottom.read(1)
    bottom_left = pinned_mfma(a_bottom, b_left, bottom_left)
    wait_group(0)
    b_right = right.read(1)
    store(c, N, top_left, STORE)
    top_right = pinned_mfma(a_top, b_right, top_right)
    store(c + HALF * N, N, bottom_left, STORE)
    bottom_right = pinned_mfma(a_bottom, b_right, bottom_right)
    store(c + HALF, N, top_right, STORE)
    store(c + HALF * N + HALF, N, bottom_right, STORE)


@gluon.jit
def v8_sliceMN(a, b, c, M, N, K):
    row, column = row_major_tile(N)
    top, bottom, left, right = half_streams(A16W16, a, b, row, column, K)
    multiply_quadrants(A16W16, top, bottom, left, right, c + row * N + column, N, K)


matmul = Matmul(v8_sliceMN, k_multiple=128, min_k=256)
