"""Branches, calls, waits and barriers."""

import re
from functools import partial

import numpy as np

from .operands import scalar_reader, scalar_registers, scalar_writer
from .program import Instruction
from .waves import QUEUE_LENGTHS, Array, Effect, Fault, Queue, State, Unknown, Waves

# The register that each branch tests, and whether it is taken when that is not zero.
CONDITIONS = {
    **{"s_cbranch_scc0": ("scc", False), "s_cbranch_scc1": ("scc", True)},
    **{"s_cbranch_vccz": ("vcc", False), "s_cbranch_vccnz": ("vcc", True)},
    **{"s_cbranch_execz": ("exec", False), "s_cbranch_execnz": ("exec", True)},
}
# These change timing, never results.
HINTS = (
    "s_nop",
    "v_nop",
    "s_setprio",
    "s_wakeup",
    "s_icache_inv",
    "s_dcache_inv",
    "s_dcache_wb",
    "s_sethalt",
    "s_ttracedata",
)
PATTERN = re.compile(rf"s_(c?branch|waitcnt|(get|set|swap)pc|setreg|barrier|endpgm|sleep|trap)|({'|'.join(HINTS)})$")
_SATURATION_BIT = "hwreg(HW_REG_MODE, 23, 1)"


def decode(instruction: Instruction) -> Effect:
    opcode, operands = instruction.opcode, instruction.operands
    if opcode == "s_branch":
        target = instruction.program.label(operands[0])
        return lambda waves: target
    if opcode in CONDITIONS:
        register, if_set = CONDITIONS[opcode]
        return partial(_branch, scalar_registers(register), if_set, instruction.program.label(operands[0]))
    if opcode == "s_waitcnt":
        return _wait(instruction)
    if opcode in ("s_getpc_b64", "s_setpc_b64", "s_swappc_b64"):
        return _far_jump(opcode, operands)
    if opcode == "s_setreg_imm32_b32" and operands[0] == _SATURATION_BIT:
        return lambda waves: waves.saturating.__setitem__(waves.rows, int(operands[1], 0))
    if opcode in HINTS:
        return lambda waves: None
    if opcode not in _PLAIN:
        raise Unknown
    return _PLAIN[opcode]


def _branch(register: tuple[int, int], if_set: bool, target: int, waves: Waves) -> Array | int | None:
    values = waves.scalars(*register)
    if (ones := np.count_nonzero(values)) in (0, waves.count):
        return target if bool(ones) == if_set else None
    return np.where((values != 0) == if_set, target, waves.pc + 1)


def _wait(instruction: Instruction) -> Effect:
    counts = {Queue.VECTOR: instruction.number("vmcnt", 63), Queue.LDS: instruction.number("lgkmcnt", 15)}
    instruction.flag("expcnt")
    for packed in (int(operand, 0) for operand in instruction.operands):
        counts = {Queue.VECTOR: packed & 0xF | packed >> 10 & 0x30, Queue.LDS: packed >> 8 & 0xF}
    counts = {queue: count for queue, count in counts.items() if count < QUEUE_LENGTHS[queue]}
    # Scalar loads return in any order, so only a wait for all is sure of any.
    if counts.get(Queue.LDS) == 0:
        counts[Queue.SCALAR] = 0

    def effect(waves: Waves) -> None:
        for queue, count in counts.items():
            waves.wait(queue, count)

    return effect


def _far_jump(opcode: str, operands: list[str]) -> Effect:
    save = None if opcode == "s_setpc_b64" else scalar_writer(operands[0])
    read = None if opcode == "s_getpc_b64" else scalar_reader(operands[-1], 64)

    def effect(waves: Waves) -> Array | None:
        targets = read(waves).astype(np.int64) if read else None
        if save:
            save(waves, np.array([waves.pc + 1]))
        return targets

    return effect


def _end(waves: Waves) -> State:
    for queue in Queue:
        waves.wait(queue, 0)
    return State.ENDED


def _trap(waves: Waves) -> None:
    raise Fault("It traps, as a failed assertion does")


_PLAIN: dict[str, Effect] = {
    "s_barrier": lambda waves: State.AT_BARRIER,
    "s_endpgm": _end,
    "s_sleep": lambda waves: State.YIELDED,
    "s_trap": _trap,
}
