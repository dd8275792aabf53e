"""Which registers each instruction reads and writes, as the bits of an integer."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from . import control, scalar
from .addressing import MEMORY_OPCODE, Transfer, transfer_of
from .arithmetic import WITH_CARRY
from .operands import registers
from .program import Instruction, Program
from .vector import ENCODING
from .waves import SCC, VECTOR_REGISTERS, Unknown

# The vector registers come first and the scalar ones next. Then LDS counts as one, as does each word of scratch.
VECTORS = (1 << VECTOR_REGISTERS) - 1
LDS = 1 << VECTOR_REGISTERS + SCC + 1
REGISTERS = LDS - 1
_NAME = re.compile(r"(?<![\w.$])(?:[vsa]\d+|[vsa]\[\d+:\d+\]|(?:vcc|exec)(?:_lo|_hi)?|m0|(?:src_)?scc)(?![\w.$])")
# These keep a part of their destination, or add to it.
_UPDATES = re.compile(
    r"v_(pk_)?(fmac|mac|dot\dc)_|v_writelane|v_fma_mix(lo|hi)|v_cvt_\w*(fp8|bf8|fp4)|v_\w+_dpp|.*UNUSED_PRESERVE"
    r"|v_(?!pk_|mfma).*op_sel:|v_(?!pk_|mfma)(fma|mad|m(in|ax|ed)3|div_fixup|bitop3)_[fiub]16"
)


@lru_cache(maxsize=4096)
def _bits_in(text: str) -> int:
    found = filter(None, map(registers, _NAME.findall(text)))
    return sum({(1 << count) - 1 << first + VECTOR_REGISTERS * (file == "s") for file, first, count in found})


def bits_of(texts: Iterable[str | None]) -> int:
    bits = 0
    for text in filter(None, texts):
        bits |= _bits_in(text)
    return bits


def numbers_in(bits: int) -> list[int]:
    numbers = []
    while bits:
        numbers.append((bits & -bits).bit_length() - 1)
        bits &= bits - 1
    return numbers


EXEC_BITS, SCC_BIT = bits_of(["exec"]), bits_of(["scc"])


class Flow(NamedTuple):
    reads: int = 0
    writes: int = 0
    # It reads inactive lanes too.
    crosses_lanes: bool = False
    # Of a memory instruction: what it does, and the part of `reads` that decides where.
    transfer: Transfer | None = None
    address: int = 0


def flows_of(program: Program) -> list[Flow]:
    known: dict[str, Flow] = {}
    for index, line in enumerate(program.lines):
        if line not in known:
            known[line] = _flow(program.instruction(index))
    return [known[line] for line in program.lines]


def _flow(instruction: Instruction) -> Flow:
    opcode, operands = instruction.opcode, instruction.operands
    if MEMORY_OPCODE.match(opcode):
        try:
            return _of_transfer(transfer_of(instruction), instruction.program)
        except Unknown:
            # It is reported if it is reached.
            return Flow(transfer=Transfer("global", "unknown"))
    if opcode in control.CONDITIONS:
        return Flow(bits_of([control.CONDITIONS[opcode][0]]))
    if opcode.startswith("s_"):
        return _of_scalar(opcode, operands)
    swaps = "swap" in opcode
    targets = 2 if swaps or ENCODING.sub("", opcode.removeprefix("v_")) in WITH_CARRY else 1
    reads = bits_of(operands if swaps or _UPDATES.match(instruction.text) else operands[targets:])
    crosses = opcode.startswith(("v_readlane", "v_permlane", "v_mfma"))
    return Flow(reads | EXEC_BITS, bits_of(operands[:targets]) | EXEC_BITS * ("cmpx" in opcode), crosses)


def _of_scalar(opcode: str, operands: list[str]) -> Flow:
    if operation := scalar.OPERATIONS.get(opcode.removeprefix("s_")):
        reads = bits_of(operands[0 if operation.updates else 1 :]) | SCC_BIT * operation.takes_scc
        return Flow(reads, bits_of(operands[:1]) | SCC_BIT * bool(operation.flag))
    if "cmp" in opcode:
        return Flow(bits_of(operands), SCC_BIT)
    if control.PATTERN.match(opcode):
        targets = opcode in ("s_getpc_b64", "s_swappc_b64")
        return Flow(bits_of(operands[targets:]), bits_of(operands[:targets]))
    mask = EXEC_BITS * ("exec" in opcode)
    return Flow(bits_of(operands[1:]) | mask, bits_of(operands[:1]) | mask | SCC_BIT)


def _of_transfer(transfer: Transfer, program: Program) -> Flow:
    address = bits_of(transfer.address) | EXEC_BITS * (transfer.space != "scalar")
    reads, writes = address | bits_of(transfer.sources), bits_of([transfer.target])
    reads |= writes * bool(transfer.half) | bits_of(["m0"]) * (transfer.verb == "copy")
    # A write to part of a memory also reads it, in that the rest stays as it was.
    memory, is_whole = LDS * (transfer.space == "lds" or transfer.verb == "copy"), False
    if transfer.space == "scratch":
        is_whole = not bits_of(transfer.address) and transfer.width >= 4
        first, words = (
            (transfer.offsets[0] // 4, transfer.width // 4) if is_whole else (0, -(-program.scratch_bytes // 4))
        )
        memory = 2 * LDS * ((1 << words) - 1 << first)
    stores = transfer.verb != "load"
    return Flow(reads | memory * (not (stores and is_whole)), writes | memory * stores, False, transfer, address)
