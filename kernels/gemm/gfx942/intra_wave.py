"""Quadrants with one slot of LDS for each half: a slot takes the next step as soon as it has been read."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from ..tiles.compat import barrier
from ..tiles.launch import Matmul
from ..tiles.layouts import HALF, A, B, Tiling
from ..tiles.order import xcd_local_tile
from ..tiles.product import pinned_mfma, store_quadrants, zero_quadrants
from .lds import BLOCK_K, allocate, load, load_layout, read

TILING = gl.constexpr(Tiling(block_k=BLOCK_K.value, instruction=(16, 16, 16), k_width=8, mfma_version=3))
LOAD = gl.constexpr(load_layout(HALF, register_rows=(8, 16), wave_rows=(32, 64)))


@gluon.jit
def gfx942_intra_wave(a, b, c, M, N, K):
    row, column = xcd_local_tile(M, N)
    top, bottom, left, right = a + row * K, a + (row + HALF) * K, b + column * K, b + (column + HALF) * K
    top_lds, bottom_lds = allocate(a, HALF), allocate(a, HALF)
    left_lds, right_lds = allocate(b, HALF), allocate(b, HALF)
    steps = K // BLOCK_K
    gl.assume(steps > 3)

    left_lds.store(load(left, K, 0, LOAD))
    top_lds.store(load(top, K, 0, LOAD))
    bottom_lds.store(load(bottom, K, 0, LOAD))
    right_lds.store(load(right, K, 0, LOAD))
    next_left = load(left, K, 1, LOAD)
    # Keeps these loads in the loop's order, so that its waits can leave the later ones in flight.
    barrier()
    next_top, next_bottom, next_right = load(top, K, 1, LOAD), load(bottom, K, 1, LOAD), load(right, K, 1, LOAD)
    b_left, a_top = read(TILING, B, left_lds), read(TILING, A, top_lds)
    # Without this one, the compiler would put a barrier for these two reads inside the loop.
    barrier()

    top_left, bottom_left, top_right, bottom_right = zero_quadrants(TILING)
    for k in range(steps - 2):
        top_left = pinned_mfma(a_top, b_left, top_left)
        a_bottom = read(TILING, A, bottom_lds)
        left_lds.store(next_left)
        next_left = load(left, K, k + 2, LOAD)

        bottom_left = pinned_mfma(a_bottom, b_left, bottom_left)
        b_right = read(TILING, B, right_lds)
        top_lds.store(next_top)
        next_top = load(top, K, k + 2, LOAD)

        top_right = pinned_mfma(a_top, b_right, top_right)
        b_left = read(TILING, B, left_lds)
        bottom_lds.store(next_bottom)
        next_bottom = load(bottom, K, k + 2, LOAD)

        bottom_right = pinned_mfma(a_bottom, b_right, bottom_right)
        a_top = read(TILING, A, top_lds)
        right_lds.store(next_right)
        next_right = load(right, K, k + 2, LOAD)

    # The last two steps have nothing to load.
    for remaining in gl.static_range(1, -1, -1):
        top_left = pinned_mfma(a_top, b_left, top_left)
        a_bottom = read(TILING, A, bottom_lds)
        bottom_left = pinned_mfma(a_bottom, b_left, bottom_left)
        b_right = read(TILING, B, right_lds)
        if remaining:
            left_lds.store(next_left)
            top_lds.store(next_top)
        top_right = pinned_mfma(a_top, b_right, top_right)
        bottom_right = pinned_mfma(a_bottom, b_right, bottom_right)
        if remaining:
            b_left, a_top = read(TILING, B, left_lds), read(TILING, A, top_lds)
            bottom_lds.store(next_bottom)
            right_lds.store(next_right)
    store_quadrants(c + row * N + column, N, top_left, bottom_left, top_right, bottom_right)


matmul = Matmul(gfx942_intra_wave, k_multiple=64, min_k=256)
