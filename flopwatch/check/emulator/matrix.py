"""The MFMA family: D = A x B + C, with the operands spread over a wave's lanes."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np

from .formats import SCALES, bits_in, unpacked, values_of
from .operands import TYPES, constant, lane_bytes, registers, vector_registers
from .program import Instruction
from .waves import LANES, Array, Effect, Unknown, Waves

PATTERN = re.compile(r"v_mfma(_scale)?_(f32|i32|f64)_(\d+)x\d+x(\d+)_(16b_)?(\w+?)(?:_e64)?$")
# By the value of `cbsz` for A, and of `blgp` for B.
F8F6F4 = ("fp8", "bf8", "fp6", "bf6", "fp4")
VALUES_PER_SCALE = 32

# Gives an operand as (wave, block, row of A or column of B, k).
Matrix = Callable[[Waves], Array]


def decode(instruction: Instruction) -> Effect:
    if not (found := PATTERN.match(instruction.opcode)):
        raise Unknown
    scaled, total, side, blocks, inputs = found[1], found[2], int(found[3]), 16 if found[5] else 1, found[6]
    if inputs == "f8f6f4":
        kinds = [F8F6F4[instruction.number(name)] for name in ("cbsz", "blgp")]
    else:
        kinds = (inputs.split("_") * 2)[:2]
    if side == 4 and blocks == 1:
        raise Unknown
    a, b = (
        _matrix(instruction, text, kind, side, blocks, interleaved=inputs == "f8f6f4" and bits_in(kind) == 8)
        for text, kind in zip(instruction.operands[1:3], kinds, strict=True)
    )
    if scaled:
        bytes_used = [low + 2 * high for low, high in zip(*map(instruction.bits, ("op_sel", "op_sel_hi")), strict=True)]
        a, b = (_with_scales(*each, side) for each in zip((a, b), instruction.operands[4:], bytes_used, strict=False))
    if blocks > 1:
        # One block of A can stand for a group of them.
        group = 1 << instruction.number("cbsz")
        chosen = np.arange(blocks) // group * group + instruction.number("abid")
        a = partial(lambda whole, waves: whole(waves)[:, chosen], a)
    return _accumulate(instruction, a, b, TYPES[total], side, blocks)


def _matrix(instruction: Instruction, text: str, kind: str, side: int, blocks: int, interleaved: bool) -> Matrix:
    (first, count), groups = vector_registers(text), LANES // (side * blocks)
    values = _decoder(kind, instruction.program.target.has_fnuz_fp8)

    def read(waves: Waves) -> Array:
        # A lane holds one run of k, or two runs of 16 in the wide instructions with 8-bit inputs.
        runs = values(lane_bytes(waves, first, count)).reshape(
            waves.count, groups, blocks, side, 2 if interleaved else 1, -1
        )
        return runs.transpose(0, 2, 3, 4, 1, 5).reshape(waves.count, blocks, side, -1)

    return read


def _decoder(kind: str, fnuz: bool) -> Callable[[Array], Array]:
    if kind in F8F6F4:
        table = values_of(kind, fnuz)
        return lambda rows: table.take(unpacked(rows, bits_in(kind)))
    if kind == "i8":
        return lambda rows: rows.view(np.int8).astype(np.int32)
    if kind == "xf32":
        return lambda rows: (rows.view(np.uint32) & 0xFFFFE000).view(np.float32)
    if kind not in TYPES:
        raise Unknown
    dtype = TYPES[kind]
    return lambda rows: rows.view(dtype).astype(np.float64 if kind == "f64" else np.float32)


def _with_scales(matrix: Matrix, text: str, byte: int, side: int) -> Matrix:
    register = vector_registers(text)[0] if registers(text) else None
    # An inline float gives its exponent.
    fixed = 0 if register is not None else constant(text, TYPES["f32"]) >> (23 if "." in text else 8 * byte)

    def read(waves: Waves) -> Array:
        exponents = (
            np.full((waves.count, LANES), fixed) if register is None else waves.v[register, waves.rows] >> 8 * byte
        )
        scales = SCALES[exponents & 0xFF].reshape(waves.count, -1, side, 1).swapaxes(1, 2)
        return (matrix(waves).reshape(waves.count, side, -1, VALUES_PER_SCALE) * scales).reshape(
            waves.count, 1, side, -1
        )

    return read


def _accumulate(instruction: Instruction, a: Matrix, b: Matrix, dtype: np.dtype, side: int, blocks: int) -> Effect:
    (first, count), addend = vector_registers(instruction.operands[0]), instruction.operands[3]
    start = vector_registers(addend)[0] if registers(addend) else None
    fixed = None if registers(addend) else np.array([constant(addend, dtype)], f"u{dtype.itemsize}").view(dtype)
    # A lane holds runs of four rows of one column; of doubles, single rows.
    run, groups = 1 if dtype.itemsize == 8 else 4, LANES // (side * blocks)

    def effect(waves: Waves) -> None:
        product = (a(waves) @ b(waves).swapaxes(2, 3)).reshape(waves.count, blocks, -1, groups, run, side)
        total = product.transpose(2, 4, 0, 3, 1, 5).reshape(-1, waves.count, LANES)
        if dtype.itemsize == 4:
            total += fixed if start is None else waves.v[start : start + count, waves.rows].view(dtype)
            waves.v[first : first + count, waves.rows] = total.view(np.uint32)
        else:
            doubles = total.transpose(1, 2, 0) + (
                fixed if start is None else lane_bytes(waves, start, count).view(dtype)
            )
            waves.v[first : first + count, waves.rows] = (
                np.ascontiguousarray(doubles).view(np.uint32).transpose(2, 0, 1)
            )

    return effect
