"""Quadrants, with each half's scales copied straight to LDS beside its values: the loop writes nothing to LDS."""

from triton.experimental import gluon

from ...tiles.launch import ScaledMatmul
from ...tiles.layouts import A4W4, A, B
from ...tiles.order import xcd_local_tile
from ...tiles.scales import scaled_halves
from ..a16w16.v8_sliceMN import multiply_quadrants


@gluon.jit
def intra_wave_a4w4_v1(a, b, a_scales, b_scales, c, M, N, K):
    row, column = xcd_local_tile(M, N)
    top, bottom = scaled_halves(A4W4, A, a, a_scales, row, M, K)
    left, right = scaled_halves(A4W4, B, b, b_scales, column, N, K)
    multiply_quadrants(A4W4, top, bottom, left, right, c + row * N + column, N, K)


matmul = ScaledMatmul(intra_wave_a4w4_v1)
