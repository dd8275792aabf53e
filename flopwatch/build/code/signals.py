"""The static signals of one launch. docs/verdicts.md defines them."""

import math
from statistics import fmean
from typing import NamedTuple

from ...core.schema import Signals
from ...targets import Target
from ...targets.instructions import FULL_WAITS, Kind
from . import amdgcn, elf, sass
from .loops import hot_loop


class Analysis(NamedTuple):
    signals: Signals
    # The hot loop's normalised text.
    loop: str | None
    # The operations of one workgroup in one trip, to rank the launches of a case.
    weight: float
    unknown_instructions: tuple[str, ...]


def analyse(image: bytes, assembly: str, target: Target, shared_bytes: int, threads: int) -> Analysis:
    instructions = target.instructions
    lines = list((amdgcn if target.backend == "hip" else sass).read(assembly))
    loop = hot_loop(lines, instructions)
    registers = elf.registers(image)
    warps = math.ceil(threads / target.warp_size)
    whole = [line.text for line in lines]
    loads = instructions.widths(loop or whole, Kind.LOAD, Kind.ASYNC_COPY)
    signals = Signals(
        registers=registers.used,
        spills=registers.spilled,
        shared_bytes=shared_bytes,
        loop_instructions=len(loop) if loop else None,
        loop_matrix_ops=instructions.count(loop, Kind.MATRIX) if loop else None,
        loop_spill_ops=instructions.count(loop, Kind.SPILL) if loop else None,
        loop_full_waits=instructions.count(loop, *FULL_WAITS) if loop else None,
        warps=warps,
        occupancy=occupancy(target, registers.used, shared_bytes, warps),
        load_bytes=round(fmean(loads), 2) if loads else None,
    )
    work = loop if loop and instructions.matrix_flops(loop) else whole
    weight = float(warps * instructions.matrix_flops(work) + threads * len(work))
    return Analysis(signals, "\n".join(loop) + "\n" if loop else None, weight, instructions.unknown(whole))


def occupancy(target: Target, registers: int, shared_bytes: int, warps: int) -> int:
    """How many of the kernel's warps one compute unit or multiprocessor holds at once."""
    allotted = target.register_granule * math.ceil(max(registers, 1) / target.register_granule)
    slots = target.simds * min(target.warps_per_simd, target.registers_per_lane // allotted)
    reserved = target.reserved_shared_bytes
    by_memory = (target.shared_bytes + reserved) // max(shared_bytes + reserved, 1)
    return warps * min(slots // warps, by_memory, target.workgroups_per_processor)
