"""Ping-pong over halves that each bring their scales. A lane gets so few of B's that it reads them byte by byte."""

from dataclasses import replace

from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from ...tiles.launch import ScaledMatmul
from ...tiles.layouts import A4W4, A, B
from ...tiles.order import xcd_local_tile
from ...tiles.scales import scaled_halves
from ..a16w16 import ping_pong

TILING = gl.constexpr(replace(A4W4.value, waves=(2, 4)))


@gluon.jit
def inter_wave_a4w4_v0(a, b, a_scales, b_scales, c, M, N, K):
    row, column = xcd_local_tile(M, N)
    top, bottom = scaled_halves(TILING, A, a, a_scales, row, M, K)
    left, right = scaled_halves(TILING, B, b, b_scales, column, N, K)
    ping_pong(TILING, top, bottom, left, right, c + row * N + column, N, K)


matmul = ScaledMatmul(inter_wave_a4w4_v0, waves=8)
