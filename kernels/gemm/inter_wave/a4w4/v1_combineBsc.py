"""One tile of scales for both halves of B: enough bytes a lane for a transposing read, then split in registers."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.amd import warp_pipeline_stage
from triton.experimental.gluon.language.amd.cdna4.async_copy import wait_group

from ...tiles.launch import ScaledMatmul
from ...tiles.layouts import HALF, TILE, A, B
from ...tiles.order import xcd_local_tile
from ...tiles.product import mfma, store_quadrants, zero_quadrants
from ...tiles.scales import SCALES_PER_STEP, scale_layout, scaled_halves, with_scales
from ...tiles.streams import fetch, fetch_two_steps, stream
from ..a16w16 import STORE, move_stage, multiply_stage
from .v0_sliceMN import TILING

# Each wave copies one column of the scales.
SCALE_COPY = gl.constexpr(gl.BlockedLayout([4, 1], [64, 1], [1, 8], [0, 1]))


@gluon.jit
def read_both_scales(TILING: gl.constexpr, left, slot):
    """The scales of B's left and right halves. Each lane already holds what it needs of both."""
    halves = left.read_scales(slot).reshape([2, HALF, SCALES_PER_STEP]).permute(1, 2, 0)
    first, second = gl.split(halves)
    LAYOUT: gl.constexpr = scale_layout(TILING, B, HALF)
    return gl.convert_layout(first, LAYOUT, assert_trivial=True), gl.convert_layout(second, LAYOUT, assert_trivial=True)


@gluon.jit
def ping_pong_combined(TILING: gl.constexpr, a, b, a_scales, b_scales, c, M, N, K):
    row, column = xcd_local_tile(M, N)
    top, bottom = scaled_halves(TILING, A, a, a_scales, row, M, K)
    # All of B's scales travel with its left half.
    left = with_scales(TILING, stream(TILING, B, b, column, K, HALF), b_scales + column, N, TILE, SCALE_COPY)
    right = stream(TILING, B, b, column + HALF, K, HALF)
    steps = K // TILING.block_k
    gl.assume(steps > 3)

    fetch_two_steps(top, bottom, left, right)
    wait_group(6)
    b_left, a_top = left.values.read(0), top.read(0)
    left_scales, right_scales = read_both_scales(TILING, left, 0)

    top_left, bottom_left, top_right, bottom_right = zero_quadrants(TILING)
    for k in range(2, steps, 2):
        for slot in gl.static_range(2):
            top_left = multiply_stage(a_top, (b_left, left_scales), top_left)
            a_bottom = move_stage(bottom, slot, left, slot, k)
            bottom_left = multiply_stage(a_bottom, (b_left, left_scales), bottom_left)
            b_right = move_stage(right, slot, top, slot, k)
            top_right = multiply_stage(a_top, (b_right, right_scales), top_right)
            # Any later, and the waves a stage behind would still be reading the scales when their slot is refilled.
            with warp_pipeline_stage("move", priority=1):
                b_left, next_scales = left.values.read(1 - slot), read_both_scales(TILING, left, 1 - slot)
                fetch(bottom, slot, k + slot)
            bottom_right = multiply_stage(a_bottom, (b_right, right_scales), bottom_right)
            a_top = move_stage(top, 1 - slot, right, slot, k)
            left_scales, right_scales = next_scales

    for slot in gl.static_range(2):
        top_left = mfma(a_top, (b_left, left_scales), top_left)
        wait_group(5 - 4 * slot)
        a_bottom = bottom.read(slot)
        bottom_left = mfma(a_bottom, (b_left, left_scales), bottom_left)
        wait_group(4 - 4 * slot)
        b_right = right.read(slot)
        top_right = mfma(a_top, (b_right, right_scales), top_right)
        bottom_right = mfma(a_bottom, (b_right, right_scales), bottom_right)
        if slot == 0:
            wait_group(2)
            b_left, a_top = left.values.read(1), top.read(1)
            left_scales, right_scales = read_both_scales(TILING, left, 1)
    store_quadrants(c + row * N + column, N, top_left, bottom_left, top_right, bottom_right, STORE)


@gluon.jit
def inter_wave_a4w4_v1(a, b, a_scales, b_scales, c, M, N, K):
    ping_pong_combined(TILING, a, b, a_scales, b_scales, c, M, N, K)


matmul = ScaledMatmul(inter_wave_a4w4_v1, waves=8)
