"""Accumulating a block of C, and writing it out."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from .compat import mfma_plain, mfma_scaled
from .layouts import HALF, accumulator_layout, offsets_of


@gluon.jit
def zeros(TILING: gl.constexpr, ROWS: gl.constexpr, COLUMNS: gl.constexpr):
    return gl.zeros([ROWS, COLUMNS], gl.float32, accumulator_layout(TILING))


@gluon.jit
def zero_quadrants(TILING: gl.constexpr):
    zero = zeros(TILING, HALF, HALF)
    return zero, zero, zero, zero


@gluon.jit
def mfma(a, b, acc, REGISTERS: gl.constexpr = None):
    """acc + a @ b, by the instruction for the operands' type. An MXFP4 operand is a pair: values and scales."""
    if isinstance(a, gl.tuple):
        acc = mfma_scaled(a[0], a[1], "e2m1", b[0], b[1], "e2m1", acc, cd_regclass=REGISTERS)
    elif a.dtype == gl.float8e5:
        # Only the scaled instruction reaches the 8-bit peak, so it is used with no scales.
        acc = mfma_scaled(a, None, "e5m2", b, None, "e5m2", acc, cd_regclass=REGISTERS)
    elif a.dtype == gl.float8e4nv:
        acc = mfma_scaled(a, None, "e4m3", b, None, "e4m3", acc, cd_regclass=REGISTERS)
    else:
        acc = mfma_plain(a, b, acc, cd_regclass=REGISTERS)
    return acc


@gluon.jit
def pinned_mfma(a, b, acc):
    """Holds the accumulator in AGPRs, which leaves every VGPR to the operands and the loop free of moves."""
    return mfma(a, b, acc, "a")


@gluon.jit
def store(c, N, acc, THROUGH: gl.constexpr = None):
    """Writes a block that starts at `c`: as it lies, or through LDS in a layout that allows wider stores."""
    LAYOUT: gl.constexpr = acc.type.layout if THROUGH is None else THROUGH
    values = gl.convert_layout(acc.to(c.dtype.element_ty), LAYOUT)
    gl.amd.cdna3.buffer_store(values, c, offsets_of(acc.shape[0], acc.shape[1], N, 1, LAYOUT))


@gluon.jit
def store_quadrants(c, N, top_left, bottom_left, top_right, bottom_right, THROUGH: gl.constexpr = None):
    store(c, N, top_left, THROUGH)
    store(c + HALF * N, N, bottom_left, THROUGH)
    store(c + HALF, N, top_right, THROUGH)
    store(c + HALF * N + HALF, N, bottom_right, THROUGH)
