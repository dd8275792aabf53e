"""Which tile of C a program computes. Each function gives the tile's first row and column."""

from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from .layouts import TILE

# Chiplets in a GPU, each with an L2 cache of its own.
XCDS = gl.constexpr(8)
GROUP_ROWS = gl.constexpr(4)


@gluon.jit
def row_major_tile(N):
    program = gl.program_id(0)
    return program // (N // TILE) * TILE, program % (N // TILE) * TILE


@gluon.jit
def xcd_local_tile(M, N):
    """Gives each XCD a compact patch of C, so that its programs find each other's operands in its L2."""
    tile_rows, tile_columns = M // TILE, N // TILE
    tiles = tile_rows * tile_columns

    # The hardware deals programs to XCDs in turn. Renumber them so that each XCD has a contiguous range.
    xcd, turn = gl.program_id(0) % XCDS, gl.program_id(0) // XCDS
    tile = xcd * (tiles // XCDS) + gl.minimum(xcd, tiles % XCDS) + turn

    # Walk down the columns of a band of rows, then the next band. The last band may be thinner.
    band, place = tile // (GROUP_ROWS * tile_columns), tile % (GROUP_ROWS * tile_columns)
    height = gl.minimum(tile_rows - band * GROUP_ROWS, GROUP_ROWS)
    return (band * GROUP_ROWS + place % height) * TILE, place // height * TILE
