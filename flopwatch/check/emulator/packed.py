"""Instructions on several values in one register: packed pairs, mixed precision, and floats of 8 bits or fewer."""

import re
from functools import partial

import numpy as np

from .arithmetic import OPERATIONS, fma, pack
from .formats import SCALES, bits_in, codes_of, values_of
from .operands import TYPES, Reader, bits_reader, registers, rows_of, vector_registers
from .program import Instruction
from .vector import ENCODING, source
from .waves import Array, Effect, Unknown, Waves

_WIDENING = re.compile(r"v_cvt_(scalef32_)?(pk_)?(f32|f16|bf16)_(fp8|bf8|fp4)")
_NARROWING = re.compile(r"v_cvt_(scalef32_)?pk_(fp8|bf8|fp4)_(f32|f16|bf16)")
PATTERN = re.compile(rf"v_pk_|v_fma_mix|{_WIDENING.pattern}|{_NARROWING.pattern}")


def decode(instruction: Instruction) -> Effect:
    opcode = ENCODING.sub("", instruction.opcode)
    if found := _WIDENING.fullmatch(opcode):
        return _widen(instruction, bool(found[1]), 2 if found[2] else 1, found[3], found[4])
    if found := _NARROWING.fullmatch(opcode):
        return _narrow(instruction, bool(found[1]), found[2], found[3])
    if opcode in ("v_fma_mix_f32", "v_fma_mixlo_f16", "v_fma_mixhi_f16"):
        return _mixed(instruction)
    return _pairs(instruction, opcode.removeprefix("v_pk_"))


def _half(text: str, kind: str, high: int, negated: int = 0) -> Reader:
    """One value of a pair. A constant fills only the low one."""
    if TYPES[kind].itemsize == 2:
        read = source(text, kind, f"WORD_{high}")
    elif pair := re.fullmatch(r"([vsa])\[(\d+):\d+\]", text):
        read = source(f"{pair[1]}{int(pair[2]) + high}", kind)
    elif registers(text):
        read = source(f"{text}_{'hi' if high else 'lo'}", kind)
    else:
        read = source("0" if high else text, kind)
    return (lambda waves: -read(waves)) if negated else read


def _pairs(instruction: Instruction, name: str) -> Effect:
    (register, _), texts = vector_registers(instruction.operands[0]), instruction.operands[1:]
    if name == "fmac_f16":
        name, texts = "fma_f16", [*texts, instruction.operands[0]]
    if name not in OPERATIONS:
        raise Unknown
    operation, picks = OPERATIONS[name], [instruction.bits("op_sel"), instruction.bits("op_sel_hi", 1)]
    kind, signs = operation.result, [instruction.bits("neg_lo"), instruction.bits("neg_hi")]
    if name == "mov_b32":
        sides = [[_half(text, kind, high)] for text, high in zip(texts, picks[0], strict=False)]
    else:
        sides = [
            [_half(text, kind, high, negated) for text, high, negated in zip(texts, *choice, strict=False)]
            for choice in zip(picks, signs, strict=True)
        ]

    def effect(waves: Waves) -> None:
        low, high = (operation.compute(*(read(waves) for read in side)) for side in sides)
        waves.write(register, _registers_of(low, high, kind))

    return effect


def _registers_of(low: Array, high: Array, kind: str) -> Array:
    if TYPES[kind].itemsize == 2:
        return pack(low, high, kind)[None]
    return np.array(np.broadcast_arrays(low, high), TYPES[kind]).view(np.uint32)


def _mixed(instruction: Instruction) -> Effect:
    (register, _), texts = vector_registers(instruction.operands[0]), instruction.operands[1:]
    choices = zip(texts, instruction.bits("op_sel_hi"), instruction.bits("op_sel"), strict=False)
    sources = [source(text, "f16", f"WORD_{high}") if half else source(text, "f32") for text, half, high in choices]
    clamped = instruction.flag("clamp")

    def effect(waves: Waves) -> None:
        result = fma(*(read(waves) for read in sources))
        result = np.fmin(np.fmax(result, 0), 1) if clamped else result
        if instruction.opcode.endswith("f32"):
            waves.write(register, rows_of(result.astype(np.float32)))
        else:
            _insert(waves, register, result.astype(np.float16).view(np.uint16), 16, int("mixhi" in instruction.opcode))

    return effect


def _insert(waves: Waves, register: int, bits: Array, width: int, slot: int) -> None:
    kept = waves.v[register, waves.rows] & ~np.uint32((1 << width) - 1 << width * slot)
    waves.write(register, (kept | bits.astype(np.uint32) << width * slot)[None])


def _scale(instruction: Instruction, scaled: bool) -> Reader:
    """Only the exponent of the last operand counts."""
    read = bits_reader(instruction.operands[-1] if scaled else "1.0", TYPES["f32"])
    return lambda waves: SCALES[read(waves) >> 23 & 0xFF]


def _widen(instruction: Instruction, scaled: bool, count: int, kind: str, small: str) -> Effect:
    (register, _), bits = vector_registers(instruction.operands[0]), bits_in(small)
    read = source(instruction.operands[1], "b32", instruction.modifiers.pop("src0_sel", "DWORD"))
    picks, scale = instruction.bits("op_sel"), _scale(instruction, scaled)
    start = (picks[0] + 2 * picks[1]) * bits * count
    if start >= 32:
        raise Unknown
    values = values_of(small, instruction.program.target.has_fnuz_fp8)

    def effect(waves: Waves) -> None:
        parts = [values[read(waves) >> start + bits * n & (1 << bits) - 1] * scale(waves) for n in range(count)]
        if count == 2:
            waves.write(register, _registers_of(parts[0], parts[1], kind))
        elif kind == "f32":
            waves.write(register, rows_of(parts[0]))
        else:
            _insert(waves, register, parts[0].astype(TYPES[kind]).view(np.uint16), 16, picks[2])

    return effect


def _narrow(instruction: Instruction, scaled: bool, small: str, kind: str) -> Effect:
    (register, _), texts, bits = vector_registers(instruction.operands[0]), instruction.operands[1:], bits_in(small)
    halves = [source(text, kind) for text in texts[:2]] if kind == "f32" else [_half(texts[0], kind, n) for n in (0, 1)]
    picks, scale = instruction.bits("op_sel"), _scale(instruction, scaled)
    slot = picks[2] + 2 * picks[3] if small == "fp4" else picks[len(texts)]
    encode = partial(codes_of, name=small, fnuz=instruction.program.target.has_fnuz_fp8)

    def effect(waves: Waves) -> None:
        low, high = (
            encode(read(waves).astype(np.float32) / scale(waves), saturating=waves.saturating[waves.rows])
            for read in halves
        )
        _insert(waves, register, low | high << bits, 2 * bits, slot)

    return effect
