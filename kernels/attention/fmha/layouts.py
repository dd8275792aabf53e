"""Where a tile of 256 queries and its tiles of 64 keys lie, in registers and in LDS."""

from triton.experimental.gluon import language as gl

QUERIES = gl.constexpr(256)
KEYS = gl.constexpr(64)
HEAD_DIM = gl.constexpr(128)
WARPS = 8

# Each wave owns 32 whole rows, and each thread half of one. So the softmax never crosses waves.
MFMA = gl.constexpr(gl.amd.AMDMFMALayout(4, [32, 32, 16], transposed=True, warps_per_cta=[WARPS, 1]))
PER_ROW = gl.constexpr(gl.SliceLayout(1, MFMA.value))
Q_OPERAND = gl.constexpr(gl.DotOperandLayout(0, MFMA.value, k_width=8))
K_OPERAND = gl.constexpr(gl.DotOperandLayout(1, MFMA.value, k_width=8))
# A width of 4 is how scores leave the first product, so P enters the second without moving.
P_OPERAND = gl.constexpr(gl.DotOperandLayout(0, MFMA.value, k_width=4))
V_OPERAND = gl.constexpr(gl.DotOperandLayout(1, MFMA.value, k_width=4))

# Q and the output cross global memory 16 bytes a thread.
COALESCED = gl.constexpr(gl.BlockedLayout([1, 8], [4, 16], [WARPS, 1], [1, 0]))
Q_SHARED = gl.constexpr(gl.SwizzledSharedLayout(8, 1, 16, [1, 0]))


def _streamed(bits: list[list[int]], shape: list[int], padding: int) -> tuple[gl.constexpr, gl.constexpr]:
    """The LDS layout with these address bits, and the layout of the copy that fills it.

    A wave's copy writes one contiguous run: 16 bytes from each of its 64 lanes. The padding follows each run.
    """
    shared = gl.PaddedSharedLayout([[512, padding]], bits, [], shape)
    copy = gl.DistributedLinearLayout(bits[:3] + bits[12:], bits[3:9], bits[9:12], [], shape)
    return gl.constexpr(shared), gl.constexpr(copy)


# As [key, d]. Neighbouring keys fall in different runs, where the padding moves them to different banks.
_BITS = [[0, d] for d in (1, 2, 4, 8, 16, 32, 64)] + [[key, 0] for key in (16, 32, 1, 2, 4, 8)]
K_SHARED, K_COPY = _streamed([bit[::-1] for bit in _BITS], [HEAD_DIM.value, KEYS.value], padding=8)
V_SHARED, V_COPY = _streamed(_BITS, [KEYS.value, HEAD_DIM.value], padding=32)
