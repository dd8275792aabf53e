"""Scalar arithmetic, branches, waits and scalar loads."""

import operator
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from .operands import registers, scalar_reader, scalar_writer, signed, words
from .program import CACHE_HINTS, Instruction
from .wave import ALL_LANES, EXEC, MAX_LGKMCNT, MAX_VMCNT, VCC, WORD, Effect, Fault, Unknown, Wave, retire


class ScalarOperation(NamedTuple):
    """`compute` takes the sources as their type reads them. `flag` gives SCC from the exact result, if it is set."""

    compute: Callable[..., int]
    flag: Callable[[int, int], Any] | None = None
    takes_scc: bool = False
    # The destination is also the first source.
    updates: bool = False


def _nonzero(result: int, bits: int) -> bool:
    return result % (1 << bits) != 0


def _carry(result: int, bits: int) -> bool:
    return not 0 <= result < 1 << bits


def _overflow(result: int, bits: int) -> bool:
    return signed(result, bits) != result


def _field(value: int, control: int, bits: int, is_signed: bool) -> int:
    width = min(control >> 16 & 0x7F, bits)
    field = value >> (control & bits - 1) & (1 << width) - 1
    return signed(field, width) if is_signed and width else field


LOGIC: dict[str, Callable[[int, int], int]] = {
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
    return {
        **{f"{name}_b{n}": ScalarOperation(function, _nonzero) for name, function in LOGIC.items()},
        f"mov_b{n}": ScalarOperation(lambda a: a),
        f"cmov_b{n}": ScalarOperation(lambda d, a, scc: a if scc else d, takes_scc=True, updates=True),
        f"cselect_b{n}": ScalarOperation(lambda a, b, scc: a if scc else b, takes_scc=True),
        f"not_b{n}": ScalarOperation(operator.invert, _nonzero),
        f"lshl_b{n}": ScalarOperation(lambda a, b: a << b % n, _nonzero),
        f"lshr_b{n}": ScalarOperation(lambda a, b: a >> b % n, _nonzero),
        f"ashr_i{n}": ScalarOperation(lambda a, b: a >> b % n, _nonzero),
        f"bfe_u{n}": ScalarOperation(partial(_field, bits=n, is_signed=False), _nonzero),
        f"bfe_i{n}": ScalarOperation(partial(_field, bits=n, is_signed=True), _nonzero),
        f"bfm_b{n}": ScalarOperation(lambda a, b: (1 << a % n) - 1 << b % n),
        f"brev_b{n}": ScalarOperation(lambda a: int(f"{a:0{n}b}"[::-1], 2)),
        f"bcnt1_i32_b{n}": ScalarOperation(int.bit_count, _nonzero),
        f"ff1_i32_b{n}": ScalarOperation(lambda a: (a & -a).bit_length() - 1),
        f"flbit_i32_b{n}": ScalarOperation(lambda a: n - a.bit_length() if a else -1),
        f"bitset0_b{n}": ScalarOperation(lambda d, a: d & ~(1 << a % n), updates=True),
        f"bitset1_b{n}": ScalarOperation(lambda d, a: d | 1 << a % n, updates=True),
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
    "abs_i32": ScalarOperation(abs, _nonzero),
    "absdiff_i32": ScalarOperation(lambda a, b: abs(signed(a - b)), _nonzero),
    "flbit_i32": ScalarOperation(lambda a: -1 if a in (0, -1) else 32 - (~a if a < 0 else a).bit_length()),
    "sext_i32_i8": ScalarOperation(lambda a: signed(a, 8)),
    "sext_i32_i16": ScalarOperation(lambda a: signed(a, 16)),
    "pack_ll_b32_b16": ScalarOperation(lambda a, b: a & 0xFFFF | b << 16),
    "pack_lh_b32_b16": ScalarOperation(lambda a, b: a & 0xFFFF | b & 0xFFFF0000),
    "pack_hh_b32_b16": ScalarOperation(lambda a, b: a >> 16 | b & 0xFFFF0000),
    "movk_i32": ScalarOperation(lambda k: signed(k, 16)),
    "addk_i32": ScalarOperation(lambda d, k: d + signed(k, 16), _overflow, updates=True),
    "mulk_i32": ScalarOperation(lambda d, k: d * signed(k, 16), updates=True),
    "cmovk_i32": ScalarOperation(lambda d, k, scc: signed(k, 16) if scc else d, takes_scc=True, updates=True),
}
CONDITIONS: dict[str, Callable[[Wave], Any]] = {
    "branch": lambda wave: True,
    "cbranch_scc0": lambda wave: not wave.scc,
    "cbranch_scc1": lambda wave: wave.scc,
    "cbranch_vccz": lambda wave: not (wave.s[VCC] | wave.s[VCC + 1]),
    "cbranch_vccnz": lambda wave: wave.s[VCC] | wave.s[VCC + 1],
    "cbranch_execz": lambda wave: not wave.exec,
    "cbranch_execnz": lambda wave: wave.exec,
}
# These change timing, never results.
HINTS = ("nop", "setprio", "wakeup", "icache_inv", "dcache_inv", "dcache_wb", "sethalt", "ttracedata")
_SATURATION_BIT = re.compile(r"hwreg\(HW_REG_MODE, 23, 1\)")


def decode(instruction: Instruction) -> Effect:
    name, operands = instruction.opcode.removeprefix("s_"), instruction.operands
    if name in OPERATIONS:
        return _arithmetic(instruction, OPERATIONS[name])
    if found := re.fullmatch(r"cmp(k?)_(\w\w)_([iu])(32|64)", name):
        a, b = _sources(instruction, operands)
        compare, short = COMPARISONS[found[2]], found[1] and found[3] == "i"
        return _setting_scc(lambda wave: compare(a(wave), signed(b(wave), 16) if short else b(wave)))
    if found := re.fullmatch(r"bitcmp([01])_b(32|64)", name):
        (a, b), bit, bits = _sources(instruction, operands), int(found[1]), int(found[2])
        return _setting_scc(lambda wave: a(wave) >> b(wave) % bits & 1 == bit)
    if found := re.fullmatch(r"(min|max)_[iu]32", name):
        return _extreme(instruction, operator.lt if found[1] == "min" else operator.gt)
    if found := re.fullmatch(r"(\w+)_saveexec_b64", name):
        return _save_exec(instruction, LOGIC[found[1]])
    if re.fullmatch(r"load_dword(x\d+)?", name):
        return _load(instruction)
    if name in CONDITIONS:
        return partial(_jump, CONDITIONS[name], instruction.program.label(operands[0]))
    if name == "waitcnt":
        return _wait(instruction)
    if name in ("getpc_b64", "setpc_b64", "swappc_b64"):
        return _far_jump(name, operands)
    if name == "setreg_imm32_b32" and _SATURATION_BIT.fullmatch(operands[0]):
        return lambda wave: setattr(wave, "saturating", bool(int(operands[1], 0)))
    if name in HINTS:
        return lambda wave: None
    return {"barrier": _barrier, "endpgm": _end, "sleep": lambda wave: True, "trap": _trap}[name]


def _sources(instruction: Instruction, texts: list[str]) -> list[Callable[[Wave], int]]:
    kind, bits = re.findall(r"_([biu])(\d+)", instruction.opcode)[-1]
    width = max(int(bits), 32)
    readers = [scalar_reader(text, width, instruction) for text in texts]
    return [partial(lambda read, wave: signed(read(wave), width), read) for read in readers] if kind == "i" else readers


def _arithmetic(instruction: Instruction, operation: ScalarOperation) -> Effect:
    sources = _sources(instruction, instruction.operands[0 if operation.updates else 1 :])
    if operation.takes_scc:
        sources.append(lambda wave: wave.scc)
    write, bits = scalar_writer(instruction.operands[0]), 64 if instruction.opcode.endswith("64") else 32

    def effect(wave: Wave) -> None:
        result = operation.compute(*(read(wave) for read in sources))
        write(wave, result)
        if operation.flag:
            wave.scc = int(operation.flag(result, bits))

    return effect


def _setting_scc(condition: Callable[[Wave], bool]) -> Effect:
    return lambda wave: setattr(wave, "scc", int(condition(wave)))


def _extreme(instruction: Instruction, first_wins: Callable[[int, int], bool]) -> Effect:
    write, (a, b) = scalar_writer(instruction.operands[0]), _sources(instruction, instruction.operands[1:])

    def effect(wave: Wave) -> None:
        wave.scc = int(first_wins(a(wave), b(wave)))
        write(wave, a(wave) if wave.scc else b(wave))

    return effect


def _save_exec(instruction: Instruction, combine: Callable[[int, int], int]) -> Effect:
    save, read = scalar_writer(instruction.operands[0]), scalar_reader(instruction.operands[1], 64)

    def effect(wave: Wave) -> None:
        before = wave.exec
        after = combine(read(wave), before) & ALL_LANES
        save(wave, before)
        wave.s[EXEC : EXEC + 2], wave.scc = (after & WORD, after >> 32), int(after != 0)

    return effect


def _load(instruction: Instruction) -> Effect:
    destination = registers(instruction.operands[0])
    if destination is None:
        raise Unknown
    _, first, count = destination
    base, shift = scalar_reader(instruction.operands[1], 64), instruction.operands[2]
    offset = instruction.number("offset") + (0 if registers(shift) else int(shift, 0))
    variable = scalar_reader(shift if registers(shift) else "0")
    instruction.flag(*CACHE_HINTS)

    def effect(wave: Wave) -> None:
        data = wave.memory.read_padded(base(wave) + variable(wave) + offset & ~3, 4 * count)
        wave.scalar_queue.append(partial(wave.s.__setitem__, slice(first, first + count), words(data)))

    return effect


def _wait(instruction: Instruction) -> Effect:
    vector, others = instruction.number("vmcnt", MAX_VMCNT), instruction.number("lgkmcnt", MAX_LGKMCNT)
    instruction.flag("expcnt")
    for packed in (int(operand, 0) for operand in instruction.operands):
        vector, others = packed & 0xF | packed >> 10 & 0x30, packed >> 8 & 0xF

    def effect(wave: Wave) -> None:
        retire(wave.vector_queue, vector)
        retire(wave.lds_queue, others)
        # Scalar loads return in any order, so only a wait for all is sure of any.
        if not others:
            retire(wave.scalar_queue, 0)

    return effect


def _jump(condition: Callable[[Wave], Any], target: int, wave: Wave) -> None:
    if condition(wave):
        wave.pc = target


def _far_jump(name: str, operands: list[str]) -> Effect:
    save = None if name == "setpc_b64" else scalar_writer(operands[0])
    target = None if name == "getpc_b64" else scalar_reader(operands[-1], 64)

    def effect(wave: Wave) -> None:
        following = wave.pc
        if target:
            wave.pc = target(wave)
        if save:
            save(wave, following)

    return effect


def _barrier(wave: Wave) -> bool:
    wave.at_barrier = True
    return True


def _end(wave: Wave) -> bool:
    retire(wave.vector_queue, 0)
    wave.ended = True
    return True


def _trap(wave: Wave) -> None:
    raise Fault("It traps, as a failed assertion does")
