"""How a tile is spread over waves, registers and LDS."""

from dataclasses import dataclass

from triton.experimental import gluon
from triton.experimental.gluon import language as gl

TILE = gl.constexpr(256)
HALF = gl.constexpr(128)
# The operand indices of an MFMA.
A = gl.constexpr(0)
B = gl.constexpr(1)


@dataclass(frozen=True)
class Tiling:
    """The choices that follow from the input type and the number of waves."""

    # Elements along K in one step: always 128 bytes. Two MXFP4 values are one element.
    block_k: int
    instruction: tuple[int, int, int]
    # Consecutive elements along K that a lane holds of an operand.
    k_width: int
    # (interval, padding) pairs, in elements.
    padding: tuple[tuple[int, int], ...] = ()
    # What each bit of a row's position in LDS adds to its number, lowest bit first.
    row_order: tuple[int, ...] = (16, 32, 64, 1, 2, 4, 8, 128)
    waves: tuple[int, int] = (2, 2)
    mfma_version: int = 4


A16W16 = gl.constexpr(Tiling(block_k=64, instruction=(16, 16, 32), k_width=8, padding=((512, 16),)))
A8W8 = gl.constexpr(Tiling(block_k=128, instruction=(16, 16, 128), k_width=32, padding=((1024, 16), (2048, 32))))
A4W4 = gl.constexpr(Tiling(block_k=128, instruction=(16, 16, 128), k_width=16, padding=((1024, 32),)))


@gluon.constexpr_function
def accumulator_layout(tiling):
    """Transposed, so that a lane holds neighbouring elements of a row of C."""
    return gl.amd.AMDMFMALayout(tiling.mfma_version, list(tiling.instruction), True, list(tiling.waves))


@gluon.constexpr_function
def operand_layout(tiling, operand):
    return gl.DotOperandLayout(operand, accumulator_layout(tiling), tiling.k_width)


@gluon.constexpr_function
def padded_layout(tiling, rows):
    """LDS without bank conflicts: rows that one MFMA operand reads together lie a padding apart."""
    along_k = [[0, 1 << bit] for bit in range(tiling.block_k.bit_length() - 1)]
    along_rows = [[row, 0] for row in tiling.row_order if row < rows]
    return gl.PaddedSharedLayout([list(p) for p in tiling.padding], along_k + along_rows, [], [rows, tiling.block_k])


@gluon.constexpr_function
def copy_layout(tiling, rows):
    """A copy to LDS cannot scatter: a wave fills one run, 16 bytes a lane. So its layout follows the LDS order."""
    # Releases before 3.8.0 copy with a linear layout only if it is a slice of one, hence a third dimension of size 1.
    bits = [[*bit, 0] for bit in padded_layout(tiling, rows).offset_bases]
    lanes = (tiling.block_k // 8).bit_length() - 1
    waves = lanes + 6
    rest = waves + (tiling.waves[0] * tiling.waves[1]).bit_length() - 1
    registers, shape = bits[:lanes] + bits[rest:], [rows, tiling.block_k, 1]
    return gl.SliceLayout(2, gl.DistributedLinearLayout(registers, bits[lanes:waves], bits[waves:rest], [], shape))


@gluon.jit
def offsets_of(ROWS: gl.constexpr, COLUMNS: gl.constexpr, row_stride, column_stride, LAYOUT: gl.constexpr):
    """Where each element of a block lies, counted from its first."""
    rows = gl.arange(0, ROWS, gl.SliceLayout(1, LAYOUT))
    columns = gl.arange(0, COLUMNS, gl.SliceLayout(0, LAYOUT))
    return rows[:, None] * row_stride + columns[None, :] * column_stride
