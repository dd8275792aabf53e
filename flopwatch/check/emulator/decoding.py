"""Turns each instruction into a function, when a wave first reaches it."""

from collections.abc import Callable

from . import access, control, lanes, matrix, packed, scalar, vector
from .addressing import MEMORY_OPCODE
from .program import Instruction, Program
from .waves import Effect, Undecided, Unknown

Decoder = Callable[[Instruction], Effect]


def decode(program: Program, index: int, decoder: Decoder | None = None) -> Effect:
    instruction = program.instruction(index)
    try:
        effect = (decoder or _family(instruction.opcode))(instruction)
        if instruction.modifiers:
            raise Unknown
    except Unknown:
        raise Undecided(f"the emulator does not know the instruction `{instruction.text}`") from None
    return effect


def _family(opcode: str) -> Decoder:
    for family in (control, lanes, packed, matrix):
        if family.PATTERN.match(opcode):
            return family.decode
    return access.decode if MEMORY_OPCODE.match(opcode) else scalar.decode if opcode.startswith("s_") else vector.decode
