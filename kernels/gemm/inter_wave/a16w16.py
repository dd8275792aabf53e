"""Ping-pong: the quadrant loop cut into stages, which the two waves of a SIMD run one stage apart."""

from dataclasses import replace

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.amd import warp_pipeline_stage
from triton.experimental.gluon.language.amd.cdna4.async_copy import wait_group

from ..tiles.launch import Matmul
from ..tiles.layouts import A16W16
from ..tiles.order import xcd_local_tile
from ..tiles.product import mfma, store_quadrants, zero_quadrants
from ..tiles.streams import fetch, fetch_two_steps, half_streams

TILING = gl.constexpr(replace(A16W16.value, waves=(2, 4)))
STORE = gl.constexpr(gl.BlockedLayout([4, 8], [4, 16], [2, 4], [1, 0]))


@gluon.jit
def multiply_stage(a, b, acc):
    """Also waits for the half that the next stage reads: by then the waves a stage behind must have landed theirs."""
    wait_group(5)
    with warp_pipeline_stage("multiply", priority=0):
        acc = mfma(a, b, acc)
    return acc


@gluon.jit
def move_stage(source, source_slot, refill, refill_slot, even_step):
    """Reads one half and starts the copy of another. It has priority, since it has little to issue."""
    with warp_pipeline_stage("move", priority=1):
        operand = source.read(source_slot)
        fetch(refill, refill_slot, even_step + refill_slot)
    return operand


@gluon.jit
def ping_pong(TILING: gl.constexpr, top, bottom, left, right, c, N, K):
    """Computes the tile that starts at `c` from four half streams."""
    steps = K // TILING.block_k
    gl.assume(steps > 3)

    fetch_two_steps(top, bottom, left, right)
    wait_group(6)
    b_left, a_top = left.read(0), top.read(0)

    top_left, bottom_left, top_right, bottom_right = zero_quadrants(TILING)
    for k in range(2, steps, 2):
        for slot in gl.static_range(2):
            top_left = multiply_stage(a_top, b_left, top_left)
            a_bottom = move_stage(bottom, slot, left, slot, k)
            bottom_left = multiply_stage(a_bottom, b_left, bottom_left)
            b_right = move_stage(right, slot, top, slot, k)
            top_right = multiply_stage(a_top, b_right, top_right)
            b_left = move_stage(left, 1 - slot, bottom, slot, k)
            bottom_right = multiply_stage(a_bottom, b_right, bottom_right)
            a_top = move_stage(top, 1 - slot, right, slot, k)

    # The waves are level again for the last two steps. A store among their MFMAs would spill.
    for slot in gl.static_range(2):
        top_left = mfma(a_top, b_left, top_left)
        wait_group(5 - 4 * slot)
        a_bottom = bottom.read(slot)
        bottom_left = mfma(a_bottom, b_left, bottom_left)
        wait_group(4 - 4 * slot)
        b_right = right.read(slot)
        top_right = mfma(a_top, b_right, top_right)
        bottom_right = mfma(a_bottom, b_right, bottom_right)
        if slot == 0:
            wait_group(2)
            b_left, a_top = left.read(1), top.read(1)
    store_quadrants(c, N, top_left, bottom_left, top_right, bottom_right, STORE)


@gluon.jit
def inter_wave_a16w16(a, b, c, M, N, K):
    row, column = xcd_local_tile(M, N)
    top, bottom, left, right = half_streams(TILING, a, b, row, column, K)
    ping_pong(TILING, top, bottom, left, right, c + row * N + column, N, K)


matmul = Matmul(inter_wave_a16w16, k_multiple=128, min_k=256, waves=8)
