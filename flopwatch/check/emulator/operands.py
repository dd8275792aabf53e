"""Registers and constants, as functions that read or write them."""

import re
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np

from .program import Instruction
from .waves import EXEC, FIRST_AGPR, M0, SCC, VCC, WORD, Array, Unknown, Waves

TYPES: dict[str, Any] = {
    **{f"{kind}{bits}": np.dtype(f"{kind}{bits // 8}") for kind in "uif" for bits in (16, 32, 64)},
    **{f"b{bits}": np.dtype(f"u{bits // 8}") for bits in (16, 32, 64)},
    "bf16": np.dtype(ml_dtypes.bfloat16),
}
_SPECIAL = {
    **{"m0": (M0, 1), "scc": (SCC, 1), "src_scc": (SCC, 1)},
    **{"vcc": (VCC, 2), "vcc_lo": (VCC, 1), "vcc_hi": (VCC + 1, 1)},
    **{"exec": (EXEC, 2), "exec_lo": (EXEC, 1), "exec_hi": (EXEC + 1, 1)},
}
_REGISTER = re.compile(r"([vsa])(?:(\d+)|\[(\d+):(\d+)\])")
_FLOAT = re.compile(r"-?\d+\.\d+")
_INTEGER = re.compile(r"-?(0x[0-9a-f]+|\d+)")
# The halves of the distance that a far jump or a call adds to the program counter.
FAR_JUMP = re.compile(r"\(([\w.$]+)-([\w.$]+)\)(&4294967295|>>32)")
CALL = re.compile(r"(.+)@rel32@(lo\+4|hi\+12)")

# Gives [wave, lane], or for a scalar [wave]. Either may be of size one, and then broadcasts.
Reader = Callable[[Waves], Array]


def registers(text: str) -> tuple[str, int, int] | None:
    """The file ("v" or "s"), the first register and how many."""
    if text in _SPECIAL:
        return "s", *_SPECIAL[text]
    if not (found := _REGISTER.fullmatch(text)):
        return None
    first, last = int(found[2] or found[3]), int(found[2] or found[4])
    return "s" if found[1] == "s" else "v", first + FIRST_AGPR * (found[1] == "a"), last - first + 1


def vector_registers(text: str) -> tuple[int, int]:
    return _in_file("v", text)


def scalar_registers(text: str) -> tuple[int, int]:
    return _in_file("s", text)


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


def scalar_reader(text: str, bits: int = 32, instruction: Instruction | None = None) -> Reader:
    """As unsigned 64-bit numbers."""
    if registers(text):
        first, count = scalar_registers(text)
        return lambda waves: waves.scalars(first, count)
    distance = _distance(text, instruction) if instruction else None
    value = np.array([constant(text, TYPES[f"b{bits}"]) if distance is None else distance], np.uint64)
    return lambda waves: value


def scalar_writer(text: str) -> Callable[[Waves, Array], None]:
    first, count = scalar_registers(text)
    return lambda waves, values: waves.set_scalars(first, count, values)


def bits_reader(text: str, dtype: Any) -> Reader:
    """Each lane's 32 bits, or 64 for a wide type."""
    wide = dtype.itemsize == 8
    found = registers(text)
    if not found:
        value = np.array([[constant(text, dtype)]], np.uint64 if wide else np.uint32)
        return lambda waves: value
    file, first, count = found
    if file == "s":
        return (
            (lambda waves: waves.scalars(first, count)[:, None])
            if wide
            else lambda waves: waves.s[first, waves.rows, None]
        )
    if wide:
        return lambda waves: lane_bytes(waves, first, 2).view(np.uint64)[..., 0]
    return lambda waves: waves.v[first, waves.rows]


def rows_of(values: Array) -> Array:
    """32-bit or 64-bit values of [wave, lane], as the registers that hold them."""
    return np.ascontiguousarray(values)[..., None].view(np.uint32).transpose(2, 0, 1)


def lane_bytes(waves: Waves, first: int, count: int) -> Array:
    """Consecutive registers as [wave, lane, byte]."""
    source = waves.v[first : first + count, waves.rows]
    words = np.empty((*source.shape[1:], count), np.uint32)
    for number, register in enumerate(source):  # Several times faster than one copy with so short an inner axis.
        words[..., number] = register
    return words.view(np.uint8)


def signed(values: Any, bits: Any = 32) -> Any:
    """Of Python's integers or signed arrays."""
    return (values & (1 << bits) - 1) - ((values >> bits - 1 & 1) << bits)


def _in_file(file: str, text: str) -> tuple[int, int]:
    found = registers(text)
    if not found or found[0] != file:
        raise Unknown
    return found[1:]


def _distance(text: str, instruction: Instruction) -> int | None:
    """The program counter counts instructions here, so distances do too."""
    label = instruction.program.label
    if found := FAR_JUMP.fullmatch(text):
        distance, high = label(found[1]) - label(found[2]), found[3] == ">>32"
    elif found := CALL.fullmatch(text):
        high = found[2].startswith("hi")
        distance = label(found[1]) - (instruction.index - high)
    else:
        return None
    return distance >> 32 * high & WORD
