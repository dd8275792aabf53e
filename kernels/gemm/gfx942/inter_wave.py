"""Ping-pong with registers as the second buffer: the next step waits in them until this one has left LDS."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.amd import warp_pipeline_stage

from ..tiles.launch import Matmul
from ..tiles.layouts import HALF, TILE, A, B, Tiling
from ..tiles.order import xcd_local_tile
from ..tiles.product import mfma, store_quadrants, zero_quadrants
from .lds import BLOCK_K, allocate, load, load_layout, read

TILING = gl.constexpr(Tiling(block_k=BLOCK_K.value, instruction=(16, 16, 16), k_width=8, waves=(2, 4), mfma_version=3))
LOAD = gl.constexpr(load_layout(TILE, register_rows=(8, 128), wave_rows=(16, 32, 64)))


@gluon.jit
def multiply_stage(a, b, acc):
    with warp_pipeline_stage("multiply", priority=0):
        acc = mfma(a, b, acc)
    return acc


@gluon.jit
def gfx942_inter_wave(a, b, c, M, N, K):
    row, column = xcd_local_tile(M, N)
    a, b = a + row * K, b + column * K
    a_lds, b_lds = allocate(a, TILE), allocate(b, TILE)
    top, bottom = a_lds.slice(0, HALF), a_lds.slice(HALF, HALF)
    left, right = b_lds.slice(0, HALF), b_lds.slice(HALF, HALF)
    steps = K // BLOCK_K
    gl.assume(steps > 2)

    a_lds.store(load(a, K, 0, LOAD))
    b_lds.store(load(b, K, 0, LOAD))
    b_left = read(TILING, B, left)

    # A's top half is done with before its bottom half is read, so the two share registers.
    top_left, bottom_left, top_right, bottom_right = zero_quadrants(TILING)
    for k in range(1, steps):
        with warp_pipeline_stage("move", priority=1):
            next_b = load(b, K, k, LOAD)
            a_half = read(TILING, A, top)
        top_left = multiply_stage(a_half, b_left, top_left)

        with warp_pipeline_stage("move", priority=1):
            next_a = load(a, K, k, LOAD)
            b_right = read(TILING, B, right)
        top_right = multiply_stage(a_half, b_right, top_right)

        with warp_pipeline_stage("move", priority=1):
            a_half = read(TILING, A, bottom)
            b_lds.store(next_b)
        bottom_left = multiply_stage(a_half, b_left, bottom_left)

        with warp_pipeline_stage("move", priority=1):
            b_left = read(TILING, B, left)
            a_lds.store(next_a)
        bottom_right = multiply_stage(a_half, b_right, bottom_right)

    a_half, b_right = read(TILING, A, top), read(TILING, B, right)
    top_left, top_right = mfma(a_half, b_left, top_left), mfma(a_half, b_right, top_right)
    a_half = read(TILING, A, bottom)
    bottom_left, bottom_right = mfma(a_half, b_left, bottom_left), mfma(a_half, b_right, bottom_right)
    store_quadrants(c + row * N + column, N, top_left, bottom_left, top_right, bottom_right)


matmul = Matmul(gfx942_inter_wave, k_multiple=64, min_k=192, waves=8)
