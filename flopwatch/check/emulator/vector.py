"""Vector instructions: their operands, with the modifiers of the VOP3, SDWA and DPP encodings."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np

from . import lanes
from .arithmetic import OPERATIONS, WITH_CARRY, Operation, truth_table
from .operands import TYPES, Reader, bits_reader, rows_of, scalar_reader, scalar_writer, vector_registers
from .program import Instruction
from .waves import EXEC, Array, Effect, Unknown, Waves, lanes_of, masks_of

ENCODING = re.compile(r"_(e32|e64|sdwa|dpp|e64_dpp)$")
# The lowest bit and the width of each part of a register.
PARTS = {"DWORD": (0, 32), "WORD_0": (0, 16), "WORD_1": (16, 16), **{f"BYTE_{n}": (8 * n, 8) for n in range(4)}}
# These add to their destination, and are otherwise the instruction on the right.
ACCUMULATING = {"fmac": "fma", "mac": "mad", "dot2c": "dot2", "dot4c": "dot4"}
_MODIFIED = re.compile(r"(-(?=[|vsa])|neg\()?(\||abs\()?(sext\()?([^|()]+)[|)]*")

Writer = Callable[[Waves, Array, Array | None], None]


def decode(instruction: Instruction) -> Effect:
    name, operands = ENCODING.sub("", instruction.opcode.removeprefix("v_")), instruction.operands
    if name in WITH_CARRY:
        return _with_carry(instruction, WITH_CARRY[name])
    family, _, types = name.partition("_")
    if family in ACCUMULATING:
        name, operands = f"{ACCUMULATING[family]}_{types}", [*operands, operands[0]]
    operation: Operation | None
    if found := re.fullmatch(r"bitop3_(b16|b32)", name):
        operation = Operation(found[1], (found[1],) * 3, partial(truth_table, instruction.number("bitop3")))
    elif not (operation := OPERATIONS.get(name.replace("cmpx_", "cmp_"))):
        raise Unknown
    halves = instruction.bits("op_sel")
    sources = _sources(instruction, operands[1:], operation.sources, halves)
    if operation.result == "mask":
        return _comparison(operation, sources, [operands[0], *(["exec"] if "cmpx_" in name else [])])
    reroute = lanes.dpp(instruction)
    compute, write = _scaled(instruction, operation), _destination(instruction, operation, halves)

    def effect(waves: Waves) -> None:
        values, enabled = [read(waves) for read in sources], None
        if reroute:
            values[0], enabled = reroute(waves, values[0])
        write(waves, compute(*values), enabled)

    return effect


def source(text: str, kind: str, part: str = "DWORD") -> Reader:
    """Reads an operand such as `-|v3|` as that type, from that part of the register."""
    if kind == "mask":
        mask = scalar_reader(text, 64)
        return lambda waves: lanes_of(mask(waves))
    if not (found := _MODIFIED.fullmatch(text)):
        raise Unknown
    negated, absolute, sign_extended, plain = found.groups()
    dtype, (low, width) = TYPES[kind], PARTS[part]
    read = bits_reader(plain, dtype)
    if not (negated or absolute or width < 32 or dtype.itemsize == 2):
        return lambda waves: read(waves).view(dtype)

    def modified(waves: Waves) -> Array:
        bits = read(waves)
        if width < 32:
            bits = (bits << 32 - low - width).view(np.int32 if sign_extended else np.uint32) >> 32 - width
        values = (bits.astype(np.uint16) if dtype.itemsize == 2 else bits).view(dtype)
        values = np.abs(values) if absolute else values
        return -values if negated else values

    return modified


def _sources(instruction: Instruction, texts: list[str], kinds: tuple[str, ...], halves: list[int]) -> list[Reader]:
    if len(texts) != len(kinds):
        raise Unknown
    return [
        source(text, kind, instruction.modifiers.pop(f"src{n}_sel", "WORD_1" if halves[n] else "DWORD"))
        for n, (text, kind) in enumerate(zip(texts, kinds, strict=True))
    ]


def _scaled(instruction: Instruction, operation: Operation) -> Callable[..., Array]:
    """Applies the output modifiers. An integer's clamp saturates, and a float's keeps it from 0 to 1."""
    factor, clamped = instruction.number("mul", 1) / instruction.number("div", 1), instruction.flag("clamp")
    dtype, compute = TYPES[operation.result], operation.compute
    if clamped and dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return lambda *values: compute(*(value.astype(np.int64) for value in values)).clip(limits.min, limits.max)
    if clamped:
        return lambda *values: np.fmin(np.fmax(compute(*values) * factor, 0), 1)
    return compute if factor == 1 else lambda *values: compute(*values) * factor


def _destination(instruction: Instruction, operation: Operation, halves: list[int]) -> Writer:
    (register, _), dtype = vector_registers(instruction.operands[0]), TYPES[operation.result]
    # Of the 16-bit instructions, those with three sources leave the register's other half alone.
    to_high, keeps = halves[len(operation.sources)], len(operation.sources) == 3 and "legacy" not in instruction.opcode
    usual = "WORD_1" if to_high else "WORD_0" if dtype.itemsize == 2 and keeps else "DWORD"
    low, width = PARTS[instruction.modifiers.pop("dst_sel", usual)]
    rest = instruction.modifiers.pop("dst_unused", "UNUSED_PRESERVE")

    def write(waves: Waves, values: Array, enabled: Array | None) -> None:
        values = values.astype(dtype, copy=False)
        if dtype.itemsize == 8:
            return waves.write(register, rows_of(values), enabled)
        bits = values.view(np.uint16).astype(np.uint32) if dtype.itemsize == 2 else values.view(np.uint32)
        if width < 32:
            top = (bits << 32 - width).view(np.int32 if rest == "UNUSED_SEXT" else np.uint32)
            bits = (top >> 32 - width - low).view(np.uint32)
            if rest == "UNUSED_PRESERVE":
                bits = bits | waves.v[register, waves.rows] & ~np.uint32((1 << width) - 1 << low)
        return waves.write(register, bits[None], enabled)

    return write


def _comparison(operation: Operation, sources: list[Reader], targets: list[str]) -> Effect:
    writers = list(map(scalar_writer, targets))

    def effect(waves: Waves) -> None:
        mask = masks_of(operation.compute(*(read(waves) for read in sources))) & waves.scalars(EXEC, 2)
        for write in writers:
            write(waves, mask)

    return effect


def _with_carry(instruction: Instruction, operation: Operation) -> Effect:
    sources = _sources(instruction, instruction.operands[2:], operation.sources, [0] * 4)
    write, write_carry = _destination(instruction, operation, [0] * 4), scalar_writer(instruction.operands[1])

    def effect(waves: Waves) -> None:
        values = [read(waves) for read in sources]
        exact = operation.compute(*values)
        if operation.result == "u32":
            carry = exact >> 32 != 0
        else:
            carry = exact < values[2] if operation.result == "u64" else np.zeros((1, 1), bool)
        mask = masks_of(carry) & waves.scalars(EXEC, 2)
        write(waves, exact, None)
        write_carry(waves, mask)

    return effect
