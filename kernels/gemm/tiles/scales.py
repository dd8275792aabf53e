"""MXFP4's scales: a byte for every 32 values of a row, stored with the rows contiguous."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.amd.cdna4 import async_copy, get_mfma_scale_layout

from .compat import aggregate
from .layouts import HALF, offsets_of, operand_layout
from .streams import Stream, stream

# A step is 256 values.
SCALES_PER_STEP = gl.constexpr(8)
COLUMN_MAJOR = gl.constexpr(gl.SwizzledSharedLayout(1, 1, 1, order=[0, 1]))


@gluon.constexpr_function
def scale_layout(tiling, operand, rows):
    return get_mfma_scale_layout(operand_layout(tiling, operand), [rows, SCALES_PER_STEP.value])


@aggregate
class ScaledStream:
    """A stream whose scales are copied to LDS in the same group as its values."""

    values: Stream
    base: gl.tensor
    offsets: gl.tensor
    stride: gl.tensor
    slots: gl.shared_memory_descriptor
    layout: gl.constexpr

    @gluon.constexpr_function
    def __init__(self, values, base, offsets, stride, slots, layout):
        self.values = values
        self.base = base
        self.offsets = offsets
        self.stride = stride
        self.slots = slots
        self.layout = gl.constexpr(layout)

    @gluon.jit
    def copy(self, slot, step):
        self.values.copy(slot, step)
        source = self.base + step * SCALES_PER_STEP * self.stride
        async_copy.buffer_load_to_shared(self.slots.index(slot), source, self.offsets)

    @gluon.jit
    def read_scales(self, slot):
        return async_copy.load_shared_relaxed(self.slots.index(slot), self.layout)

    @gluon.jit
    def read(self, slot):
        return self.values.read(slot), self.read_scales(slot)


@gluon.jit
def with_scales(TILING: gl.constexpr, values, scales, stride, ROWS: gl.constexpr, COPY: gl.constexpr):
    """Adds to a stream the scales of ROWS rows, which start at `scales`."""
    slots = gl.allocate_shared_memory(gl.uint8, [2, ROWS, SCALES_PER_STEP], COLUMN_MAJOR)
    offsets = offsets_of(ROWS, SCALES_PER_STEP, 1, stride, COPY)
    return ScaledStream(values, scales, offsets, stride, slots, scale_layout(TILING, values.layout.operand_index, ROWS))


@gluon.jit
def scaled_halves(TILING: gl.constexpr, OPERAND: gl.constexpr, matrix, scales, first_row, rows, K):
    """Both halves of an operand's tile, each with its own scales, copied a dword a lane."""
    COPY: gl.constexpr = gl.BlockedLayout([4, 1], [32, 2], [gl.num_warps() // 4, 4], [0, 1])
    first = stream(TILING, OPERAND, matrix, first_row, K, HALF)
    second = stream(TILING, OPERAND, matrix, first_row + HALF, K, HALF)
    return (
        with_scales(TILING, first, scales + first_row, rows, HALF, COPY),
        with_scales(TILING, second, scales + first_row + HALF, rows, HALF, COPY),
    )
