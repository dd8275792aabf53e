"""The loop of v8, with tiles dealt out so that programs that share an L2 cache also share operands."""

from triton.experimental import gluon

from ...tiles.launch import Matmul
from ...tiles.layouts import A16W16
from ...tiles.order import xcd_local_tile
from ...tiles.streams import half_streams
from .v8_sliceMN import multiply_quadrants


@gluon.jit
def v9_beyond_hotloop(a, b, c, M, N, K):
    row, column = xcd_local_tile(M, N)
    top, bottom, left, right = half_streams(A16W16, a, b, row, column, K)
    multiply_quadrants(A16W16, top, bottom, left, right, c + row * N + column, N, K)


matmul = Matmul(v9_beyond_hotloop, k_multiple=128, min_k=256)
