"""Scalar arithmetic."""

import operator
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .operands import Reader, scalar_reader, scalar_writer, signed
from .program import Instruction
from .waves import EXEC, SCC, WORD, Array, Effect, Unknown, Waves


class ScalarOperation(NamedTuple):
    """`compute` takes the sources as their type reads them. `flag` gives SCC from the exact result, if it is set."""

    compute: Callable[..., Any]
    flag: Callable[[Array], Array] | None = None
    takes_scc: bool = False
    # The destination is also the first source.
    updates: bool = False


def _carry(result: Array) -> Array:
    return result >> 32 != 0


def _overflow(result: Array) -> Array:
    return signed(result) != result


def _field(value: Array, control: Array, bits: int) -> Array:
    """Moved to the top and back, so that a signed field brings its sign."""
    start = control & bits - 1
    width = np.minimum(control >> 16 & 0x7F, bits - start)
    return np.where(width, value >> start << 64 - width >> 64 - width, 0)


def _one_by_one(function: Callable[..., int]) -> Callable[..., Array]:
    """For the rare instructions that are simplest on Python's own integers."""
    return np.vectorize(lambda *values: function(*map(int, values)) % (1 << 64), otypes=[np.uint64])


LOGIC: dict[str, Callable[..., Any]] = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "andn1": lambda a, b: ~a & b,
    "andn2": lambda a, b: a & ~b,
    "orn1": lambda a, b: ~a | b,
    "orn2": lambda a, b: a | ~b,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
}
COMPARISONS = {name: getattr(operator, name) for name in ("eq", "lt", "le", "gt", "ge")} | {"lg": operator.ne}


def _of_width(n: int) -> dict[str, ScalarOperation]:
    def nonzero(result: Array) -> Array:
        return (result & WORD if n == 32 else result) != 0

    return {
        **{f"{name}_b{n}": ScalarOperation(function, nonzero) for name, function in LOGIC.items()},
        f"mov_b{n}": ScalarOperation(lambda a: a),
        f"cmov_b{n}": ScalarOperation(lambda d, a, scc: np.where(scc, a, d), takes_scc=True, updates=True),
        f"cselect_b{n}": ScalarOperation(lambda a, b, scc: np.where(scc, a, b), takes_scc=True),
        f"not_b{n}": ScalarOperation(operator.invert, nonzero),
        f"lshl_b{n}": ScalarOperation(lambda a, b: a << (b & n - 1), nonzero),
        f"lshr_b{n}": ScalarOperation(lambda a, b: a >> (b & n - 1), nonzero),
        f"ashr_i{n}": ScalarOperation(lambda a, b: a >> (b & n - 1), nonzero),
        f"bfe_u{n}": ScalarOperation(lambda a, b: _field(a.view(np.uint64), b.view(np.uint64), n), nonzero),
        f"bfe_i{n}": ScalarOperation(partial(_field, bits=n), nonzero),
        f"bfm_b{n}": ScalarOperation(_one_by_one(lambda a, b: (1 << a % n) - 1 << b % n)),
        f"brev_b{n}": ScalarOperation(_one_by_one(lambda a: int(f"{a:0{n}b}"[::-1], 2))),
        f"bcnt1_i32_b{n}": ScalarOperation(_one_by_one(int.bit_count), nonzero),
        f"ff1_i32_b{n}": ScalarOperation(_one_by_one(lambda a: (a & -a).bit_length() - 1)),
        f"flbit_i32_b{n}": ScalarOperation(_one_by_one(lambda a: n - a.bit_length() if a else -1)),
        f"bitset0_b{n}": ScalarOperation(lambda d, a: d & ~(1 << (a & n - 1)), updates=True),
        f"bitset1_b{n}": ScalarOperation(lambda d, a: d | 1 << (a & n - 1), updates=True),
    }


OPERATIONS = {
    **_of_width(32),
    **_of_width(64),
    "add_u32": ScalarOperation(operator.add, _carry),
    "sub_u32": ScalarOperation(operator.sub, _carry),
    "add_i32": ScalarOperation(operator.add, _overflow),
    "sub_i32": ScalarOperation(operator.sub, _overflow),
    "addc_u32": ScalarOperation(lambda a, b, scc: a + b + scc, _carry, takes_scc=True),
    "subb_u32": ScalarOperation(lambda a, b, scc: a - b - scc, _carry, takes_scc=True),
    **{f"lshl{n}_add_u32": ScalarOperation(partial(lambda n, a, b: (a << n) + b, n), _carry) for n in range(1, 5)},
    "mul_i32": ScalarOperation(operator.mul),
    **{f"mul_hi_{kind}32": ScalarOperation(lambda a, b: a * b >> 32) for kind in "ui"},
    "abs_i32": ScalarOperation(np.abs, lambda result: result != 0),
    "absdiff_i32": ScalarOperation(lambda a, b: np.abs(signed(a - b)), lambda result: result != 0),
    "flbit_i32": ScalarOperation(_one_by_one(lambda a: -1 if a in (0, -1) else 32 - (~a if a < 0 else a).bit_length())),
    "sext_i32_i8": ScalarOperation(lambda a: signed(a, 8)),
    "sext_i32_i16": ScalarOperation(lambda a: signed(a, 16)),
    "pack_ll_b32_b16": ScalarOperation(lambda a, b: a & 0xFFFF | b << 16),
    "pack_lh_b32_b16": ScalarOperation(lambda a, b: a & 0xFFFF | b & 0xFFFF0000),
    "pack_hh_b32_b16": ScalarOperation(lambda a, b: a >> 16 | b & 0xFFFF0000),
    "movk_i32": ScalarOperation(lambda k: signed(k, 16)),
    "addk_i32": ScalarOperation(lambda d, k: d + signed(k, 16), _overflow, updates=True),
    "mulk_i32": ScalarOperation(lambda d, k: d * signed(k, 16), updates=True),
    "cmovk_i32": ScalarOperation(lambda d, k, scc: np.where(scc, signed(k, 16), d), takes_scc=True, updates=True),
}
COMPARISON = re.compile(r"s_cmp(k?)_(eq|lg|[lg][te])_([iu])(32|64)")


def decode(instruction: Instruction) -> Effect:
    name = instruction.opcode.removeprefix("s_")
    if name in OPERATIONS:
        return _arithmetic(instruction, OPERATIONS[name])
    if found := COMPARISON.fullmatch(instruction.opcode):
        (a, b), compare = compared(instruction), COMPARISONS[found[2]]
        return lambda waves: waves.set_scalars(SCC, 1, compare(a(waves), b(waves)))
    if found := re.fullmatch(r"bitcmp([01])_b(32|64)", name):
        (a, b), bit, bits = _sources(instruction, instruction.operands), int(found[1]), int(found[2])
        return lambda waves: waves.set_scalars(SCC, 1, a(waves) >> b(waves) % bits & 1 == bit)
    if found := re.fullmatch(r"(min|max)_[iu]32", name):
        return _extreme(instruction, operator.lt if found[1] == "min" else operator.gt)
    if (found := re.fullmatch(r"(\w+)_saveexec_b64", name)) and found[1] in LOGIC:
        return _save_exec(instruction, LOGIC[found[1]])
    raise Unknown


def compared(instruction: Instruction) -> list[Reader]:
    """The two sides of a comparison."""
    a, b = _sources(instruction, instruction.operands)
    is_short = instruction.opcode.startswith("s_cmpk") and instruction.opcode.endswith("i32")
    return [a, (lambda waves: signed(b(waves), 16)) if is_short else b]


def _sources(instruction: Instruction, texts: list[str]) -> list[Reader]:
    """32-bit values come as signed 64-bit ones, in which their sums are exact."""
    kind, bits = re.findall(r"_([biu])(\d+)", instruction.opcode)[-1]
    readers = [scalar_reader(text, max(int(bits), 32), instruction) for text in texts]
    if bits == "64" and kind != "i":
        return readers
    dtype = np.int32 if kind == "i" and bits != "64" else np.int64
    return [
        partial(lambda read, waves: read(waves).astype(dtype).astype(np.int64, copy=False), read) for read in readers
    ]


def _arithmetic(instruction: Instruction, operation: ScalarOperation) -> Effect:
    sources = _sources(instruction, instruction.operands[0 if operation.updates else 1 :])
    if operation.takes_scc:
        sources.append(lambda waves: waves.s[SCC, waves.rows])
    write = scalar_writer(instruction.operands[0])

    def effect(waves: Waves) -> None:
        result = operation.compute(*(read(waves) for read in sources))
        write(waves, result)
        if operation.flag:
            waves.s[SCC, waves.rows] = operation.flag(result)

    return effect


def _extreme(instruction: Instruction, first_wins: Callable[[Array, Array], Array]) -> Effect:
    write, sources = scalar_writer(instruction.operands[0]), _sources(instruction, instruction.operands[1:])

    def effect(waves: Waves) -> None:
        a, b = (read(waves) for read in sources)
        waves.s[SCC, waves.rows] = wins = first_wins(a, b)
        write(waves, np.where(wins, a, b))

    return effect


def _save_exec(instruction: Instruction, combine: Callable[..., Array]) -> Effect:
    save, read = scalar_writer(instruction.operands[0]), scalar_reader(instruction.operands[1], 64)

    def effect(waves: Waves) -> None:
        before = waves.scalars(EXEC, 2)
        after = combine(read(waves), before)
        save(waves, before)
        waves.set_scalars(EXEC, 2, after)
        waves.s[SCC, waves.rows] = after != 0

    return effect
