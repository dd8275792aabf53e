"""B in halves, with scales that wait in registers for two steps and pass through LDS only to change layout."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.amd.cdna4 import buffer_load
from triton.experimental.gluon.language.amd.cdna4.async_copy import wait_group

from ...tiles.launch import ScaledMatmul
from ...tiles.layouts import A4W4, HALF, TILE, A, B, offsets_of
from ...tiles.order import xcd_local_tile
from ...tiles.product import pinned_mfma, store, zeros
from ...tiles.scales import COLUMN_MAJOR, SCALES_PER_STEP, scale_layout
from ...tiles.streams import fetch, stream
from ..a16w16.v4_global_prefetch import fetch_step
from ..a16w16.v7_sliceN import STORE


@gluon.jit
def load_scales(scales, stride, step, ROWS: gl.constexpr):
    LAYOUT: gl.constexpr = gl.BlockedLayout([ROWS // 32, 1], [32, 2], [1, 4], [0, 1])
    return buffer_load(scales + step * SCALES_PER_STEP * stride, offsets_of(ROWS, SCALES_PER_STEP, 1, stride, LAYOUT))


@gluon.jit
def read(values, slot, scales, lds):
    """An operand: its values from their slot, and its scales by way of `lds`."""
    lds.store(scales)
    return values.read(slot), lds.load(scale_layout(A4W4, values.layout.operand_index, scales.shape[0]))


@gluon.jit
def intra_wave_a4w4_v0(a, b, a_scales, b_scales, c, M, N, K):
    row, column = xcd_local_tile(M, N)
    a_rows = stream(A4W4, A, a, row, K, TILE)
    left, right = stream(A4W4, B, b, column, K, HALF), stream(A4W4, B, b, column + HALF, K, HALF)
    a_scales, left_scales, right_scales = a_scales + row, b_scales + column, b_scales + column + HALF
    a_lds = gl.allocate_shared_memory(gl.uint8, [TILE, SCALES_PER_STEP], COLUMN_MAJOR)
    b_lds = gl.allocate_shared_memory(gl.uint8, [HALF, SCALES_PER_STEP], COLUMN_MAJOR)
    steps = K // A4W4.value.block_k
    gl.assume(steps > 3)

    fetch_step(a_rows, left, 0, 0)
    a_now, left_now = load_scales(a_scales, M, 0, TILE), load_scales(left_scales, N, 0, HALF)
    fetch(right, 0, 0)
    right_now = load_scales(right_scales, N, 0, HALF)
    fetch_step(a_rows, left, 1, 1)
    a_next, left_next = load_scales(a_scales, M, 1, TILE), load_scales(left_scales, N, 1, HALF)
    fetch(right, 1, 1)
    right_next = load_scales(right_scales, N, 1, HALF)
    wait_group(3)
    a_operand, b_left = read(a_rows, 0, a_now, a_lds), read(left, 0, left_now, b_lds)

    c_left, c_right = zeros(A4W4, TILE, HALF), zeros(A4W4, TILE, HALF)
    for k in range(0, steps - 2, 2):
        for slot in gl.static_range(2):
            ahead = k + slot + 2
            c_left = pinned_mfma(a_operand, b_left, c_left)
            wait_group(2)
            b_right = read(right, slot, right_now, b_lds)
            fetch_step(a_rows, left, slot, ahead)
            a_ahead, left_ahead = load_scales(a_scales, M, ahead, TILE), load_scales(left_scales, N, ahead, HALF)

            c_right = pinned_mfma(a_operand, b_right, c_right)
            wait_group(2)
            a_operand, b_left = read(a_rows, 1 - slot, a_next, a_lds), read(left, 1 - slot, left_next, b_lds)
            fetch(right, slot, ahead)
            a_next, left_next = a_ahead, left_ahead
            right_now, right_next = right_next, load_scales(right_scales, N, ahead, HALF)

    # The last two steps have nothing to fetch.
    c_left = pinned_mfma(a_operand, b_left, c_left)
    wait_group(0)
    c_right = pinned_mfma(a_operand, read(right, 0, right_now, b_lds), c_right)
    a_operand = read(a_rows, 1, a_next, a_lds)
    c_left = pinned_mfma(a_operand, read(left, 1, left_next, b_lds), c_left)
    b_right = read(right, 1, right_next, b_lds)
    store(c + row * N + column, N, c_left, STORE)
    c_right = pinned_mfma(a_operand, b_right, c_right)
    store(c + row * N + column + HALF, N, c_right, STORE)


matmul = ScaledMatmul(intra_wave_a4w4_v0)
