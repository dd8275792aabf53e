"""Instructions that move values between lanes."""

import re
from collections.abc import Callable

import numpy as np

from .operands import scalar_reader, scalar_writer, vector_registers
from .program import Instruction
from .waves import LANE_IDS, LANES, Array, Effect, Queue, Unknown, Waves

PATTERN = re.compile(r"v_(readlane|readfirstlane|writelane|swap|permlane\d\d_swap)_b32|ds_(b?permute|swizzle)_b32")
ROW = 16
_IN_ROW, _ROW_START = LANE_IDS % ROW, LANE_IDS // ROW * ROW
# For each control of DPP, the lane that each lane reads, or -1.
_ROUTES: dict[str, Callable[[str], Array]] = {
    "quad_perm": lambda order: _quads([int(n) for n in re.findall(r"\d", order)]),
    "row_shl": lambda n: np.where(_IN_ROW + int(n) < ROW, LANE_IDS + int(n), -1),
    "row_shr": lambda n: np.where(int(n) <= _IN_ROW, LANE_IDS - int(n), -1),
    "row_ror": lambda n: _ROW_START + (_IN_ROW - int(n)) % ROW,
    "row_mirror": lambda _: LANE_IDS ^ 15,
    "row_half_mirror": lambda _: LANE_IDS ^ 7,
    "row_bcast": lambda n: _ROW_START - 1 if n == "15" else np.where(LANE_IDS >= 32, 31, -1),
    "row_newbcast": lambda n: _ROW_START + int(n),
    "wave_shl": lambda _: np.append(LANE_IDS[1:], -1),
    "wave_shr": lambda _: LANE_IDS - 1,
    "wave_rol": lambda _: (LANE_IDS + 1) % LANES,
    "wave_ror": lambda _: (LANE_IDS - 1) % LANES,
}


def dpp(instruction: Instruction) -> Callable[[Waves, Array], tuple[Array, Array]] | None:
    """Reroutes an instruction's first source, and says which lanes are written."""
    control = next((name for name in _ROUTES if name in instruction.modifiers), None)
    if control is None:
        return None
    origins = _ROUTES[control](instruction.modifiers.pop(control))
    rows, banks = instruction.number("row_mask", 15), instruction.number("bank_mask", 15)
    unmasked = (rows >> LANE_IDS // ROW & banks >> _IN_ROW // 4 & 1) == 1
    zero_filled = instruction.flag("bound_ctrl")

    def reroute(waves: Waves, values: Array) -> tuple[Array, Array]:
        valid = (origins >= 0) & waves.lanes[:, origins]
        moved = np.where(valid, np.broadcast_to(values, valid.shape)[:, origins], np.zeros(1, values.dtype))
        return moved, waves.lanes & unmasked & (valid | zero_filled)

    return reroute


def decode(instruction: Instruction) -> Effect:
    name, operands = instruction.opcode.split("_")[1], instruction.operands
    if name in ("readlane", "readfirstlane"):
        write, (register, _) = scalar_writer(operands[0]), vector_registers(operands[1])
        lane = (
            scalar_reader(operands[2])
            if name == "readlane"
            else lambda waves: 0 if waves.active is None else waves.active.argmax(axis=1)
        )
        return lambda waves: write(waves, waves.v[register, waves.numbers, lane(waves) % LANES])
    if name == "writelane":
        (register, _), value, lane = vector_registers(operands[0]), *map(scalar_reader, operands[1:])
        return lambda waves: waves.v.__setitem__((register, waves.numbers, lane(waves) % LANES), value(waves))
    registers = [vector_registers(text)[0] for text in operands]
    if instruction.opcode.startswith("ds_"):
        return _through_lds(instruction, name, registers)
    instruction.flag("bound_ctrl", "fi")
    return _swap(*registers, distance=int(name.removeprefix("permlane")) if name != "swap" else 0)


def _swap(first: int, second: int, *, distance: int) -> Effect:
    """The upper lanes of each group in the first register trade places with the lower ones in the second."""
    upper = LANE_IDS & distance == distance
    lower = LANE_IDS & distance == 0

    def effect(waves: Waves) -> None:
        a, b = (waves.v[register, waves.rows][:, LANE_IDS ^ distance] for register in (first, second))
        waves.write(first, b[None], upper & waves.lanes)
        waves.write(second, a[None], lower & waves.lanes)

    return effect


def _through_lds(instruction: Instruction, name: str, registers: list[int]) -> Effect:
    """These use the LDS's crossbar and its counter, but none of its memory."""
    fixed = _swizzle(instruction.modifiers.pop("offset", "0")) if name == "swizzle" else None
    offset = instruction.number("offset")

    def effect(waves: Waves) -> None:
        active, values = waves.lanes, waves.v[registers[-1], waves.rows]
        others = (waves.v[registers[1], waves.rows] + offset) // 4 % LANES if fixed is None else fixed[None]
        if name == "permute":
            moved = np.zeros_like(values)
            moved[active.nonzero()[0], others[active]] = values[active]
        else:
            moved = np.take_along_axis(values * active, others.astype(np.intp), axis=1)
        waves.issue(Queue.LDS, slice(registers[0], registers[0] + 1))
        waves.write(registers[0], moved[None])

    return effect


def _swizzle(pattern: str) -> Array:
    if not (found := re.fullmatch(r"swizzle\((\w+),(.*)\)", pattern)):
        raise Unknown
    arguments = found[2].strip('"').split(",")
    match found[1]:
        case "QUAD_PERM":
            return _quads(list(map(int, arguments)))
        case "SWAP":
            return LANE_IDS ^ int(arguments[0])
        case "REVERSE":
            return LANE_IDS ^ int(arguments[0]) - 1
        case "BROADCAST":
            return LANE_IDS & -int(arguments[0]) | int(arguments[1])
        case "BITMASK_PERM":
            keep, put, flip = (int("".join("01"[c in kinds] for c in arguments[0]), 2) for kinds in ("pi", "1", "i"))
            return (LANE_IDS & (keep | 32) | put) ^ flip
    raise Unknown


def _quads(order: list[int]) -> Array:
    return LANE_IDS // 4 * 4 + np.array(order)[LANE_IDS % 4]
