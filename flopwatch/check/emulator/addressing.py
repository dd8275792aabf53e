"""Where each lane's access goes."""

from collections.abc import Callable

import numpy as np

from .operands import TYPES, bits_reader, registers, scalar_reader
from .program import Instruction
from .wave import LANE_IDS, LANES, Array, Undecided, Unknown, Wave

# Given the access's width, each lane's address, and whether the lane takes part.
Addresses = Callable[[Wave, int], tuple[Array, Array]]
# Bits of a buffer's descriptor that change how it is addressed. Triton's stride is only a hint to the cache.
SWIZZLED, ADDS_LANE_ID = 1 << 31, 1 << 23


def lds_addresses(text: str, offset: int) -> Addresses:
    read = bits_reader(text, TYPES["u32"])
    return lambda wave, width: ((read(wave) + offset).astype(np.int64), wave.active)


def memory_addresses(instruction: Instruction, space: str, operands: list[str], offset: int) -> Addresses:
    if space == "buffer":
        return _buffer(instruction, operands, offset)
    vector, scalar = ("0" if text == "off" else text for text in (*operands, "off")[:2])
    base = scalar_reader(scalar)
    if space == "scratch":
        read = bits_reader(vector, TYPES["u32"])
        # The lanes' private memories lie one after another.
        starts = LANE_IDS * instruction.program.scratch_bytes
        return lambda wave, width: (starts + (read(wave) + base(wave) + offset % 2**32), wave.active)
    read = bits_reader(vector, TYPES["u64" if scalar == "0" else "u32"])
    return lambda wave, width: (read(wave).astype(np.int64) + (base(wave) + offset), wave.active)


def _buffer(instruction: Instruction, operands: list[str], offset: int) -> Addresses:
    descriptor, shift = registers(operands[1]), scalar_reader(operands[2])
    if descriptor is None:
        raise Unknown
    first, read = descriptor[1], bits_reader(operands[0] if instruction.flag("offen") else "0", TYPES["u32"])

    def addresses(wave: Wave, width: int) -> tuple[Array, Array]:
        words = wave.s[first : first + 4]
        if words[1] & SWIZZLED or words[3] & ADDS_LANE_ID:
            raise Undecided("it uses a swizzled buffer")
        within = np.broadcast_to(read(wave) + offset, LANES).astype(np.int64) + shift(wave)
        inside = within + width <= words[2]
        if ((within < words[2]) & ~inside & wave.active).any():
            raise Undecided("an access lies across the end of its buffer")
        return within + (words[0] | (words[1] & 0xFFFF) << 32), wave.active & inside

    return addresses
