"""What both gfx942 GEMMs keep in LDS, and how it gets there and back."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from ..tiles.layouts import B, offsets_of, operand_layout

BLOCK_K = gl.constexpr(64)
# There is no room for padding.
SWIZZLED = gl.constexpr(gl.SwizzledSharedLayout(8, 1, 8, order=[1, 0]))


@gluon.constexpr_function
def load_layout(rows, register_rows, wave_rows):
    """A lane loads 16 bytes and a wave eight whole rows. The other row bits go to registers and waves as given."""
    registers = [[0, 1], [0, 2], [0, 4]] + [[row, 0] for row in register_rows]
    lanes = [[0, 8], [0, 16], [0, 32], [1, 0], [2, 0], [4, 0]]
    return gl.DistributedLinearLayout(registers, lanes, [[row, 0] for row in wave_rows], [], [rows, BLOCK_K.value])


@gluon.jit
def allocate(matrix, ROWS: gl.constexpr):
    return gl.allocate_shared_memory(matrix.dtype.element_ty, [ROWS, BLOCK_K], SWIZZLED)


@gluon.jit
def load(first_row, K, step, LAYOUT: gl.constexpr):
    return gl.amd.cdna3.buffer_load(first_row + step * BLOCK_K, offsets_of(LAYOUT.shape[0], BLOCK_K, K, 1, LAYOUT))


@gluon.jit
def read(TILING: gl.constexpr, OPERAND: gl.constexpr, rows):
    if OPERAND == B:
        operand = rows.permute([1, 0]).load(operand_layout(TILING, B))
    else:
        operand = rows.load(operand_layout(TILING, OPERAND))
    return operand
