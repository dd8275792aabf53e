"""Ping-pong in BF8."""

from dataclasses import replace

import torch
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from ..tiles.launch import Matmul
from ..tiles.layouts import A8W8
from ..tiles.order import xcd_local_tile
from ..tiles.streams import half_streams
from .a16w16 import ping_pong

TILING = gl.constexpr(replace(A8W8.value, waves=(2, 4)))


@gluon.jit
def inter_wave_a8w8(a, b, c, M, N, K):
    row, column = xcd_local_tile(M, N)
    top, bottom, left, right = half_streams(TILING, a, b, row, column, K)
    ping_pong(TILING, top, bottom, left, right, c + row * N + column, N, K)


matmul = Matmul(inter_wave_a8w8, k_multiple=256, min_k=512, dtypes=(torch.float8_e5m2,), result=torch.float16, waves=8)
