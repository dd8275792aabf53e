"""What a memory instruction does, and where each lane's access goes."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .memory import Reach
from .operands import TYPES, bits_reader, registers, scalar_reader, scalar_registers
from .program import CACHE_HINTS, Instruction
from .waves import LANE_IDS, Array, Fault, Queue, Undecided, Unknown, Waves

MEMORY_OPCODE = re.compile(r"(global|flat|buffer|scratch)_|s_load|ds_(?!b?permute|swizzle)")
CACHE_CONTROL = ("buffer_inv", "buffer_wbl2", "buffer_wbinvl1", "buffer_wbinvl1_vol")
WIDTHS = {"byte": 1, "short": 2, "dword": 4, "dwordx2": 8, "dwordx3": 12, "dwordx4": 16}
# Bits of a buffer's descriptor that change how it is addressed. Triton's stride is only a hint to the cache.
SWIZZLED, ADDS_LANE_ID = 1 << 31, 1 << 23
# A buffer instruction drops an offset that is out of range, which is how Triton masks a lane: with 2^31, or in some
# builds with one that the scalar offset brings to all ones. Any other from here on is a mistake.
LEAST_NEGATIVE, ALL_ONES = 3 << 30, 2**32 - 1
_MEMORY = re.compile(r"(global|flat|buffer|scratch)_(load_lds|load|store|atomic)_(\w+?)(_d16(?:_hi)?)?")
_LDS = re.compile(r"ds_(read|write)(2|2st64)?_([biu])(\d+)(_d16(?:_hi)?)?(?:_tr_b(\d+))?")
_LDS_ATOMIC = re.compile(r"ds_(\w+?)(_rtn)?_([biuf]\d+|bf16)")


class Transfer(NamedTuple):
    """A memory instruction, taken apart."""

    # "global", "buffer", "scalar", "scratch" or "lds".
    space: str
    # "load", "store", "atomic", "copy" (from global memory to LDS), or "fence".
    verb: str
    width: int = 0
    # The operands that make the address, and an offset for each access. Two are made by one instruction of LDS.
    address: tuple[str, ...] = ()
    offsets: tuple[int, ...] = ()
    # The registers that it fills, and those that it writes to memory.
    target: str | None = None
    sources: tuple[str, ...] = ()
    # A load's type such as "sbyte", or an atomic's operation and type.
    kind: str = ""
    half: str | None = None
    transposed_bits: int = 0
    # It bypasses the caches, as a load or store of a flag between workgroups must.
    is_coherent: bool = False

    @property
    def queue(self) -> Queue:
        return {"lds": Queue.LDS, "scalar": Queue.SCALAR}.get(self.space, Queue.VECTOR)

    @property
    def is_global(self) -> bool:
        return self.space in ("global", "buffer", "scalar") and self.verb != "fence"

    @property
    def polls(self) -> bool:
        """Whether it can see what another workgroup does while this one runs."""
        return self.is_global and self.target is not None and (self.verb == "atomic" or self.is_coherent)


def transfer_of(instruction: Instruction) -> Transfer:
    if instruction.opcode.startswith("ds_"):
        return _of_lds(instruction)
    returns, is_coherent = (
        "sc0" in instruction.modifiers or "glc" in instruction.modifiers,
        "sc1" in instruction.modifiers,
    )
    instruction.flag(*CACHE_HINTS)
    operands, offset = list(instruction.operands), instruction.number("offset")
    if instruction.opcode in CACHE_CONTROL:
        return Transfer("global", "fence")
    if re.fullmatch(r"s_load_dword(x\d+)?", instruction.opcode):
        return Transfer("scalar", "load", 4, tuple(operands[1:]), (offset,), operands[0])
    if not (found := _MEMORY.fullmatch(instruction.opcode)):
        raise Unknown
    space, verb, kind, half = found.groups()
    verb = "copy" if verb == "load_lds" or instruction.flag("lds") else verb
    fills = verb == "load" or (verb == "atomic" and returns)
    # A buffer instruction names its data first. The others name what they load first, and what they store second.
    first = operands.pop(0) if fills or (space == "buffer" and verb != "copy") else ""
    sources = () if verb in ("load", "copy") else (first if space == "buffer" else operands.pop(1),)
    if space == "buffer" and not instruction.flag("offen"):
        operands[0] = "off"
    if verb == "atomic":
        width = 8 if kind.endswith(("_x2", "_f64")) else 4
    elif not (width := WIDTHS.get(re.sub("^[us](?=byte|short)", "", kind), 0)):
        raise Unknown
    space, target = space.replace("flat", "global"), first if fills else None
    return Transfer(space, verb, width, tuple(operands), (offset,), target, sources, kind, half, 0, is_coherent)


def _of_lds(instruction: Instruction) -> Transfer:
    operands = instruction.operands
    if not (found := _LDS.fullmatch(instruction.opcode)):
        if not (found := _LDS_ATOMIC.fullmatch(instruction.opcode)):
            raise Unknown
        returns, width, offsets = bool(found[2]), 8 if found[3].endswith("64") else 4, (instruction.number("offset"),)
        target, kind = operands[0] if returns else None, f"{found[1]}_{found[3]}"
        return Transfer("lds", "atomic", width, (operands[returns],), offsets, target, (operands[-1],), kind)
    verb, pair, sign, bits, half, transposed = found.groups()
    width = int(bits) // 8
    if transposed and (width != 8 or transposed == "6"):
        raise Unknown
    step = width * (64 if pair == "2st64" else 1)
    places = tuple(instruction.number(f"offset{n}") * step for n in (0, 1)) if pair else (instruction.number("offset"),)
    if verb == "write":
        return Transfer("lds", "store", width, (operands[0],), places, None, tuple(operands[1:]), "", half)
    kind = "signed" if sign == "i" else ""
    return Transfer("lds", "load", width, (operands[1],), places, operands[0], (), kind, half, int(transposed or 0))


def locator(transfer: Transfer, offset: int) -> Callable[[Waves], list[Reach]]:
    """Finds the lanes that take part in one access, by region. It raises Fault if one is out of bounds."""
    space = {"lds": "lds", "scratch": "scratch"}.get(transfer.space, "memory")
    addresses = addresses_of(transfer, offset)
    verb = "reads" if transfer.verb in ("load", "copy") else "writes"
    return lambda waves: getattr(waves, space).locate(waves, *addresses(waves), transfer.width, verb)


# Gives each lane's address, and which lanes take part, or None if all do.
Addresses = Callable[[Waves], tuple[Array, Array | None]]


def addresses_of(transfer: Transfer, offset: int) -> Addresses:
    return {"buffer": _buffer, "scalar": _scalar, "global": _flat}.get(transfer.space, _local)(transfer, offset)


def _parts(transfer: Transfer) -> list[str]:
    return ["0" if text == "off" else text for text in (*transfer.address, "off")]


def _local(transfer: Transfer, offset: int) -> Addresses:
    vector, scalar = (bits_reader(text, TYPES["u32"]) for text in _parts(transfer)[:2])
    shift = np.uint32(offset % 2**32)
    return lambda waves: (vector(waves) + (scalar(waves) + shift), waves.active)


def _flat(transfer: Transfer, offset: int) -> Addresses:
    vector, scalar = _parts(transfer)[:2]
    if scalar == "0":
        whole = bits_reader(vector, TYPES["u64"])
        return lambda waves: (whole(waves).view(np.int64) + offset, waves.active)
    read, base = bits_reader(vector, TYPES["u32"]), bits_reader(scalar, TYPES["u64"])
    return lambda waves: (read(waves) + (base(waves).view(np.int64) + offset), waves.active)


def _scalar(transfer: Transfer, offset: int) -> Addresses:
    """As if the first lane loaded the first word. The compiler widens these loads past the end of what it needs."""
    base, shift = transfer.address
    fixed = offset + (0 if registers(shift) else int(shift, 0))
    start, variable = scalar_reader(base, 64), scalar_reader(shift if registers(shift) else "0")

    def addresses(waves: Waves) -> tuple[Array, Array]:
        where = (start(waves) + variable(waves)).view(np.int64) + fixed & ~3
        return where[:, None], np.broadcast_to(LANE_IDS == 0, (waves.count, len(LANE_IDS)))

    return addresses


def _buffer(transfer: Transfer, offset: int) -> Addresses:
    vector, descriptor, scalar, _ = _parts(transfer)
    (first, _), read, shift = (
        scalar_registers(descriptor),
        *(bits_reader(text, TYPES["u32"]) for text in (vector, scalar)),
    )
    width = transfer.width

    def addresses(waves: Waves) -> tuple[Array, Array | None]:
        low, high, size, flags = waves.s[first : first + 4, waves.rows, None].astype(np.int64)
        if (high & SWIZZLED | flags & ADDS_LANE_ID).any():
            raise Undecided("it uses a swizzled buffer")
        within = read(waves) + np.uint32(offset) if offset else read(waves)
        room, live = size - shift(waves), waves.active
        if within.max() > room.min() - width:
            live = waves.lanes & (within < room)
            if (negative := waves.lanes & (within >= LEAST_NEGATIVE) & (within != ALL_ONES - shift(waves))).any():
                row, lane = np.argwhere(negative)[0]
                distance = 2**32 - int(np.broadcast_to(within, negative.shape)[row, lane])
                raise Fault(f"It goes out of bounds: {distance:,} bytes before the start of a buffer", int(row))
            if (live & (within > room - width)).any():
                raise Undecided("an access lies across the end of its buffer")
        return within + ((low | (high & 0xFFFF) << 32) + shift(waves)), live

    return addresses
