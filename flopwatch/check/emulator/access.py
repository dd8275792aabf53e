"""Loads, stores and atomics on global memory, scratch and LDS. A load's data arrives only when a wait retires it."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ...targets import TARGETS
from .addressing import Addresses, lds_addresses, memory_addresses
from .formats import unpacked
from .memory import Memory
from .operands import TYPES, lane_bytes, vector_registers
from .program import CACHE_HINTS, Instruction
from .wave import LANE_IDS, LANES, M0, Array, Arrival, Effect, Unknown, Wave

_MEMORY = re.compile(r"(global|flat|buffer|scratch)_(load_lds|load|store|atomic)_(\w+?)(_d16(?:_hi)?)?")
_LDS = re.compile(r"ds_(read|write)(2|2st64)?_([biu])(\d+)(_d16(?:_hi)?)?(?:_tr_b(\d+))?")
_LDS_ATOMIC = re.compile(r"ds_(\w+?)(_rtn)?_(\w+)")
WIDTHS = {"byte": 1, "short": 2, "dword": 4, "dwordx2": 8, "dwordx3": 12, "dwordx4": 16}
CACHE_CONTROL = ("buffer_inv", "buffer_wbl2", "buffer_wbinvl1", "buffer_wbinvl1_vol")
LDS_ADDRESS_BITS = 18
LARGEST_LDS = max(target.shared_bytes for target in TARGETS.values() if target.is_emulated)

Combine = Callable[[Array, Array], Array]
ATOMICS: dict[str, Combine] = {
    **{"add": np.add, "pk_add": np.add, "sub": np.subtract, "min": np.fmin, "max": np.fmax},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor},
    **dict.fromkeys(["swap", "wrxchg"], lambda old, new: new),
    "inc": lambda old, limit: np.where(old >= limit, 0, old + 1),
    "dec": lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1),
    "cmpswap": lambda old, pair: np.where(old == pair[1:], pair[:1], old),
}


class Port(NamedTuple):
    """The memory that an instruction reaches, and the counter that it waits in."""

    memory: Callable[[Wave], Memory]
    issue: Callable[[Wave, Arrival], None]


GLOBAL = Port(lambda wave: wave.memory, Wave.issue_vector)
SCRATCH = Port(lambda wave: wave.scratch, Wave.issue_vector)
LDS = Port(lambda wave: wave.lds, Wave.issue_lds)


def decode_memory(instruction: Instruction) -> Effect:
    returns = "sc0" in instruction.modifiers or "glc" in instruction.modifiers
    instruction.flag(*CACHE_HINTS)
    if instruction.opcode in CACHE_CONTROL:
        return lambda wave: None
    if not (found := _MEMORY.fullmatch(instruction.opcode)):
        raise Unknown
    space, verb, kind, half = found.groups()
    operands, offset = list(instruction.operands), instruction.number("offset")
    port, to_lds = SCRATCH if space == "scratch" else GLOBAL, verb == "load_lds" or instruction.flag("lds")
    # A buffer instruction names its data first. The others name what they load first, and what they store second.
    leads = space == "buffer" or verb == "load" or (verb == "atomic" and returns)
    first = operands.pop(0) if leads and not to_lds else ""
    data = operands.pop(1) if space != "buffer" and verb in ("store", "atomic") else first
    addresses = memory_addresses(instruction, space, operands, offset)
    if verb == "atomic":
        return _atomic(port, addresses, *_atomic_named(kind), data, first if returns else None)
    width = WIDTHS[kind.removeprefix("u").replace("sbyte", "byte").replace("sshort", "short")]
    if to_lds:
        return _copy_to_lds(addresses, width, offset)
    if verb == "store":
        return _store(port, [(addresses, data)], width, half)
    return _load(port, [addresses], data, width, kind in ("sbyte", "sshort"), half)


def decode_lds(instruction: Instruction) -> Effect:
    operands = instruction.operands
    if not (found := _LDS.fullmatch(instruction.opcode)):
        found = _LDS_ATOMIC.fullmatch(instruction.opcode)
        if not found:
            raise Unknown
        addresses = lds_addresses(operands[bool(found[2])], instruction.number("offset"))
        return _atomic(LDS, addresses, ATOMICS[found[1]], found[3], operands[-1], found[2] and operands[0])
    verb, pair, sign, bits, half, transposed = found.groups()
    width = int(bits) // 8
    if pair:
        offsets = [instruction.number(f"offset{n}") * width * (64 if pair == "2st64" else 1) for n in (0, 1)]
    else:
        offsets = [instruction.number("offset")]
    places = [lds_addresses(operands[verb == "read"], offset) for offset in offsets]
    if verb == "write":
        return _store(LDS, list(zip(places, operands[1:], strict=True)), width, half)
    if transposed and (width != 8 or transposed == "6"):
        raise Unknown
    rearrange = partial(_transposed, int(transposed)) if transposed else None
    return _load(LDS, places, operands[0], width, sign == "i", half, rearrange)


def _fetch(memory: Memory, wave: Wave, addresses: Addresses, width: int) -> Array:
    """A row of bytes for every lane: zeros where it is inactive, or beyond its buffer's range."""
    where, live = addresses(wave, width)
    if live.all():
        return memory.read(where, width)
    rows = np.zeros((LANES, width), np.uint8)
    rows[live] = memory.read(where[live], width)
    return rows


def _load(
    port: Port,
    places: list[Addresses],
    target: str,
    width: int,
    is_signed: bool,
    half: str | None,
    rearrange: Callable[[Array], Array] | None = None,
) -> Effect:
    register, _ = vector_registers(target)

    def effect(wave: Wave) -> None:
        parts = [_fetch(port.memory(wave), wave, addresses, width) for addresses in places]
        rows = parts[0] if len(parts) == 1 else np.hstack(parts)
        if rearrange:
            rows = rearrange(rows)
        values = rows.view(np.uint32) if width >= 4 else rows.view(f"{'ui'[is_signed]}{width}").astype(np.uint32)
        port.issue(wave, partial(_land, wave, register, values.T, wave.active, half))

    return effect


def _land(wave: Wave, register: int, values: Array, lanes: Array, half: str | None) -> None:
    if half:
        old = wave.v[register]
        values = values << 16 | old & 0xFFFF if half.endswith("hi") else values & 0xFFFF | old & 0xFFFF0000
    wave.write(register, values, lanes)


def _store(port: Port, stores: list[tuple[Addresses, str]], width: int, half: str | None) -> Effect:
    start = 2 if half else 0
    sources = [(addresses, vector_registers(data)) for addresses, data in stores]

    def effect(wave: Wave) -> None:
        for addresses, source in sources:
            where, live = addresses(wave, width)
            port.memory(wave).write(where[live], lane_bytes(wave, *source)[live, start : start + width])
        port.issue(wave, None)

    return effect


def _copy_to_lds(addresses: Addresses, width: int, offset: int) -> Effect:
    """Each lane fills its place in one run of LDS. What is narrower than a dword still takes one."""
    pitch = 4 if width <= 4 else 16

    def effect(wave: Wave) -> None:
        rows, active = _fetch(wave.memory, wave, addresses, width), wave.active
        rows = np.pad(rows, ((0, 0), (0, 4 - width))) if width < 4 else rows
        start = wave.s[M0] % (1 << LDS_ADDRESS_BITS)
        places = start + offset + pitch * LANE_IDS
        # Triton turns a wave's copy off by aiming it past any LDS, where the hardware drops it.
        wave.issue_vector(partial(wave.lds.write, places[active], rows[active]) if start < LARGEST_LDS else None)

    return effect


def _transposed(bits: int, rows: Array) -> Array:
    """Each 16 lanes read a matrix of 16 columns row by row, and each lane ends up with one column."""
    elements = rows.view(np.uint16) if bits == 16 else unpacked(rows, bits)
    columns = np.ascontiguousarray(elements.reshape(4, -1, 16).transpose(0, 2, 1)).reshape(LANES, -1)
    return columns[:, ::2] | columns[:, 1::2] << 4 if bits == 4 else columns.view(np.uint8)


def _atomic_named(name: str) -> tuple[Combine, str]:
    if found := re.fullmatch(r"(\w+)_(f32|f64|f16|bf16)", name):
        return ATOMICS[found[1]], found[2]
    verb, bits = name.removesuffix("_x2"), 64 if name.endswith("_x2") else 32
    if verb[1:] in ("min", "max"):
        return ATOMICS[verb[1:]], f"{'i' if verb[0] == 's' else 'u'}{bits}"
    return ATOMICS[verb], f"u{bits}"


def _atomic(port: Port, addresses: Addresses, combine: Combine, kind: str, data: str, target: str | None) -> Effect:
    dtype, source = TYPES[kind], vector_registers(data)
    width, register = max(dtype.itemsize, 4), vector_registers(target)[0] if target else None

    def effect(wave: Wave) -> None:
        (where, live), memory = addresses(wave, width), port.memory(wave)
        operands, olds = lane_bytes(wave, *source).view(dtype), np.zeros((LANES, width), np.uint8)
        # Lanes that share an address take turns.
        lanes = np.flatnonzero(live)
        distinct = len(np.unique(where[lanes])) == len(lanes) and operands[0].nbytes == width
        for turn in [lanes] if distinct else lanes[:, None]:
            olds[turn] = memory.read(where[turn], width)
            new = combine(olds[turn].view(dtype).ravel(), operands[turn].ravel()).astype(dtype)
            memory.write(where[turn], new.view(np.uint8).reshape(-1, width))
        arrival = partial(wave.write, register, olds.view(np.uint32).T, wave.active) if register is not None else None
        port.issue(wave, arrival)

    return effect
