"""The static signals of one launch. docs/method/verdicts.md defines them."""

import math
from statistics import fmean
from typing import NamedTuple

from ...core.schema import Signals
from ...targets import Target
from ...targets.instructions import FULL_WAITS, Kind
from . import amdgcn, elf, sass
from .loops import hot_loop, reachable


class Analysis(NamedTuple):
    signals: Signals
    # The hot loop's normalised text.
    loop: str | None
    # The operations of one workgroup in one trip, to rank the launches of a case.
    weight: float
    unknown_instructions: tuple[str, ...]
    # The whole kernel's normalised text, if it has no loop.
    body: str | None


def analyse(image: bytes, assembly: str, target: Target, shared_bytes: int, threads: int) -> Analysis:
    instructions = target.instructions
    lines = list((amdgcn if target.backend == "hip" else sass).read(assembly))
    loop = hot_loop(lines, instructions)
    body = None if loop else reachable(lines, instructions)
    registers = elf.registers(image)
    warps = math.ceil(threads / target.warp_size)
    whole = [line.text for line in lines]
    loads = instructions.widths(loop or whole, Kind.LOAD, Kind.ASYNC_COPY)
    stores = instructions.widths(loop or whole, Kind.STORE)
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
        store_bytes=round(fmean(stores), 2) if stores else None,
        body_instructions=len(body) if body else None,
        body_spill_ops=instructions.count(body, Kind.SPILL) if body else None,
        body_full_waits=instructions.count(body, *FULL_WAITS) if body else None,
    )
    work = loop if loop and instructions.matrix_flops(loop) else whole
    weight = float(warps * instructions.matrix_flops(work) + threads * len(work))
    return Analysis(signals, _text(loop), weight, instructions.unknown(whole), _text(body))


def _text(lines: list[str] | None) -> str | None:
    return "\n".join(lines) + "\n" if lines else None


def occupancy(target: Target, registers: int, shared_bytes: int, warps: int) -> int:
    """How many of the kernel's warps one compute unit or multiprocessor holds at once."""
    allotted = target.register_granule * math.ceil(max(registers, 1) / target.register_granule)
    slots = target.simds * min(target.warps_per_simd, target.registers_per_lane // allotted)
    reserved = target.reserved_shared_bytes
    by_memory = (target.shared_bytes + reserved) // max(shared_bytes + reserved, 1)
    return warps * min(slots // warps, by_memory, target.workgroups_per_processor)
