"""The static signals of one launch. docs/verdicts.md defines them."""

import math
from statistics import fmean
from typing import NamedTuple

from ..schema import Signals
from ..targets import KIB, Target
from . import amdgcn, elf, sass
from .instructions import FULL_WAITS, Kind, count, matrix_flops, widths
from .loops import hot_loop

# A CDNA compute unit and a Hopper multiprocessor both have four partitions. Each holds 512 registers for every lane,
# handed out eight at a time.
PARTITIONS = 4
PARTITION_REGISTERS = 512
REGISTER_GRANULE = 8
PARTITION_WARPS = {"hip": 8, "cuda": 16}
MAX_WORKGROUPS = 32
# Shared memory that CUDA keeps for itself in every workgroup, beyond what a kernel may ask for.
RESERVED_SHARED_BYTES = {"hip": 0, "cuda": KIB}


class Analysis(NamedTuple):
    signals: Signals
    # The hot loop's normalised text.
    loop: str | None
    # The operations of one workgroup in one trip, to rank the launches of a case.
    weight: float


def analyse(image: bytes, assembly: str, target: Target, shared_bytes: int, threads: int) -> Analysis:
    lines = list((amdgcn if target.backend == "hip" else sass).read(assembly))
    loop = hot_loop(lines)
    registers = elf.registers(image)
    warps = math.ceil(threads / target.warp_size)
    whole = [line.text for line in lines]
    loads = widths(loop or whole, Kind.LOAD, Kind.ASYNC_COPY)
    signals = Signals(
        registers=registers.used,
        spills=registers.spilled,
        shared_bytes=shared_bytes,
        loop_instructions=len(loop) if loop else None,
        loop_matrix_ops=count(loop, Kind.MATRIX) if loop else None,
        loop_spill_ops=count(loop, Kind.SPILL) if loop else None,
        loop_full_waits=count(loop, *FULL_WAITS) if loop else None,
        warps=warps,
        occupancy=occupancy(target, registers.used, shared_bytes, warps),
        load_bytes=round(fmean(loads), 2) if loads else None,
    )
    work = loop if loop and matrix_flops(loop) else whole
    weight = float(warps * matrix_flops(work) + threads * len(work))
    return Analysis(signals, "\n".join(loop) + "\n" if loop else None, weight)


def occupancy(target: Target, registers: int, shared_bytes: int, warps: int) -> int:
    """How many of the kernel's warps one compute unit or multiprocessor holds at once."""
    allotted = REGISTER_GRANULE * math.ceil(max(registers, 1) / REGISTER_GRANULE)
    slots = PARTITIONS * min(PARTITION_WARPS[target.backend], PARTITION_REGISTERS // allotted)
    reserved = RESERVED_SHARED_BYTES[target.backend]
    by_memory = (target.shared_bytes + reserved) // max(shared_bytes + reserved, 1)
    return warps * min(slots // warps, by_memory, MAX_WORKGROUPS)
