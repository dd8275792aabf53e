"""Registers and constants, as functions that read or write them."""

import re
import struct
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np

from .program import Instruction
from .wave import EXEC, FIRST_AGPR, M0, VCC, WORD, Array, Unknown, Wave

TYPES: dict[str, Any] = {
    **{f"{kind}{bits}": np.dtype(f"{kind}{bits // 8}") for kind in "uif" for bits in (16, 32, 64)},
    **{f"b{bits}": np.dtype(f"u{bits // 8}") for bits in (16, 32, 64)},
    "bf16": np.dtype(ml_dtypes.bfloat16),
}
_SPECIAL = {
    "m0": (M0, 1),
    **{"vcc": (VCC, 2), "vcc_lo": (VCC, 1), "vcc_hi": (VCC + 1, 1)},
    **{"exec": (EXEC, 2), "exec_lo": (EXEC, 1), "exec_hi": (EXEC + 1, 1)},
}
_REGISTER = re.compile(r"([vsa])(?:(\d+)|\[(\d+):(\d+)\])")
_FLOAT = re.compile(r"-?\d+\.\d+")
_INTEGER = re.compile(r"-?(0x[0-9a-f]+|\d+)")
# The halves of the distance that a far jump or a call adds to the program counter.
_FAR_JUMP = re.compile(r"\(([\w.$]+)-([\w.$]+)\)(&4294967295|>>32)")
_CALL = re.compile(r"(.+)@rel32@(lo\+4|hi\+12)")

Reader = Callable[[Wave], Array]


def registers(text: str) -> tuple[str, int, int] | None:
    """The file ("v" or "s"), the first register and how many."""
    if text in _SPECIAL:
        return "s", *_SPECIAL[text]
    if not (found := _REGISTER.fullmatch(text)):
        return None
    first, last = int(found[2] or found[3]), int(found[2] or found[4])
    return "s" if found[1] == "s" else "v", first + FIRST_AGPR * (found[1] == "a"), last - first + 1


def vector_registers(text: str) -> tuple[int, int]:
    found = registers(text)
    if not found or found[0] != "v":
        raise Unknown
    return found[1:]


def constant(text: str, dtype: Any) -> int:
    """The bits of a constant for an operand of that type."""
    size = dtype.itemsize
    if _FLOAT.fullmatch(text):
        floats = dtype if dtype == TYPES["bf16"] else np.dtype(f"f{size}")
        return int.from_bytes(np.array(float(text)).astype(floats).tobytes(), "little")
    if not _INTEGER.fullmatch(text):
        raise Unknown
    value = int(text, 0)
    # A literal has 32 bits, which are the upper half of a double.
    is_upper_half = dtype == np.float64 and text.startswith("0x") and value <= WORD
    return (value << 32 if is_upper_half else value) % (1 << 8 * max(size, 4))


def scalar_reader(text: str, bits: int = 32, instruction: Instruction | None = None) -> Callable[[Wave], int]:
    if found := registers(text):
        file, first, count = found
        if file != "s":
            raise Unknown
        return (lambda wave: wave.s[first]) if count == 1 else (lambda wave: wave.s[first] | wave.s[first + 1] << 32)
    if text in ("scc", "src_scc"):
        return lambda wave: wave.scc
    value = _distance(text, instruction) if instruction else None
    value = constant(text, TYPES[f"b{bits}"]) if value is None else value
    return lambda wave: value


def scalar_writer(text: str) -> Callable[[Wave, int], None]:
    found = registers(text)
    if not found or found[0] != "s":
        raise Unknown
    _, first, count = found

    def write(wave: Wave, value: int) -> None:
        for word in range(count):
            wave.s[first + word] = value >> 32 * word & WORD

    return write


def bits_reader(text: str, dtype: Any) -> Reader:
    """Each lane's 32 bits, or 64 for a wide type. A scalar comes as an array of one, which broadcasts."""
    wide = dtype.itemsize == 8
    unsigned = np.uint64 if wide else np.uint32
    found = registers(text)
    if not found:
        value = np.array([constant(text, dtype)], unsigned)
        return lambda wave: value
    file, first, _ = found
    if file == "s":
        read = scalar_reader(text)
        return lambda wave: np.array([read(wave)], unsigned)
    if wide:
        return lambda wave: wave.v[first] | wave.v[first + 1].astype(np.uint64) << 32
    return lambda wave: wave.v[first]


def rows_of(values: Array) -> Array:
    """32-bit or 64-bit values, one a lane, as the rows of the registers that hold them."""
    return np.ascontiguousarray(values).view(np.uint32).reshape(len(values), -1).T


def lane_bytes(wave: Wave, first: int, count: int) -> Array:
    """A row of bytes for each lane, from consecutive registers."""
    return wave.v[first : first + count].T.copy().view(np.uint8)


def words(data: bytes) -> tuple[int, ...]:
    return struct.unpack(f"<{len(data) // 4}I", data)


def signed(value: int, bits: int = 32) -> int:
    return (value & (1 << bits) - 1) - ((value >> bits - 1 & 1) << bits)


def _distance(text: str, instruction: Instruction) -> int | None:
    """The program counter counts instructions here, so distances do too."""
    label = instruction.program.label
    if found := _FAR_JUMP.fullmatch(text):
        distance, high = label(found[1]) - label(found[2]), found[3] == ">>32"
    elif found := _CALL.fullmatch(text):
        high = found[2].startswith("hi")
        distance = label(found[1]) - (instruction.index - high)
    else:
        return None
    return distance >> 32 * high & WORD
