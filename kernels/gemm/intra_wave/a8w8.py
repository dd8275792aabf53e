"""The last FP16 design in BF8: a step holds twice the values in the same bytes, for an MFMA four times as deep."""

import torch
from triton.experimental import gluon

from ..tiles.launch import Matmul
from ..tiles.layouts import A8W8
from ..tiles.order import xcd_local_tile
from ..tiles.streams import half_streams
from .a16w16.v8_sliceMN import multiply_quadrants


@gluon.jit
def intra_wave_a8w8(a, b, c, M, N, K):
    row, column = xcd_local_tile(M, N)
    top, bottom, left, right = half_streams(A8W8, a, b, row, column, K)
    multiply_quadrants(A8W8, top, bottom, left, right, c + row * N + column, N, K)


matmul = Matmul(intra_wave_a8w8, k_multiple=256, min_k=512, dtypes=(torch.float8_e5m2,), result=torch.float16)
