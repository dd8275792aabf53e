"""The 32x32x64 MFMA: half as many instructions to issue, and an LDS order to suit operands of 32 rows."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from ...tiles.launch import ScaledMatmul
from ...tiles.layouts import Tiling
from .v1_combineBsc import ping_pong_combined

WIDE = gl.constexpr(
    Tiling(
        block_k=128,
        instruction=(32, 32, 64),
        k_width=16,
        padding=((1024, 16),),
        row_order=(1, 32, 64, 2, 4, 8, 16),
        waves=(2, 4),
    )
)


@gluon.jit
def inter_wave_a4w4_v2(a, b, a_scales, b_scales, c, M, N, K):
    ping_pong_combined(WIDE, a, b, a_scales, b_scales, c, M, N, K)


matmul = ScaledMatmul(inter_wave_a4w4_v2, waves=8)
