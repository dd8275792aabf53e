"""Turns each instruction into a function, when a wave first reaches it."""

from collections.abc import Callable

from . import access, lanes, matrix, packed, scalar, vector
from .program import Instruction, Program
from .wave import Effect, Undecided, Unknown


def decode(program: Program, index: int) -> Effect:
    instruction = program.instruction(index)
    try:
        effect = _family(instruction.opcode)(instruction)
        if instruction.modifiers:
            raise Unknown
    except (Unknown, LookupError, ValueError, TypeError):
        raise Undecided(f"the emulator does not know the instruction `{instruction.text}`") from None
    return effect


def _family(opcode: str) -> Callable[[Instruction], Effect]:
    if lanes.PATTERN.match(opcode):
        return lanes.decode
    if packed.PATTERN.match(opcode):
        return packed.decode
    if opcode.startswith("v_mfma"):
        return matrix.decode
    if opcode == "v_nop":
        return lambda instruction: lambda wave: None
    by_prefix = {"s": scalar.decode, "v": vector.decode, "ds": access.decode_lds}
    return by_prefix.get(opcode.partition("_")[0], access.decode_memory)
