"""Loads, stores, copies and atomics. Data moves at once; the waves' tickets say from when it may be relied on."""

from collections.abc import Callable

import numpy as np

from ...targets import TARGETS
from . import atomics
from .addressing import Transfer, locator, transfer_of
from .formats import unpacked
from .memory import Reach
from .operands import lane_bytes, scalar_registers, vector_registers
from .program import Instruction
from .waves import EVERY, LANE_IDS, LANES, M0, VECTOR_REGISTERS, Array, Effect, Waves

LDS_ADDRESS_BITS = 18
LARGEST_LDS = max(target.shared_bytes for target in TARGETS.values() if target.is_emulated)


def decode(instruction: Instruction) -> Effect:
    transfer = transfer_of(instruction)
    if transfer.space == "scalar":
        return _scalar_load(transfer)
    if transfer.verb == "fence":
        return lambda waves: waves.issue(transfer.queue)
    return {"load": _load, "store": _store, "copy": _copy_to_lds, "atomic": _atomic}[transfer.verb](transfer)


def _fetcher(transfer: Transfer, offset: int) -> Callable[[Waves], Array]:
    """Gives a row of bytes for every lane: zeros where it is inactive, or beyond its buffer's range."""
    locate = locator(transfer, offset)

    def fetch(waves: Waves) -> Array:
        reaches = locate(waves)
        if waves.races:
            for reach in reaches:
                waves.races.read(waves, reach, transfer)
        if reaches and reaches[0].lanes is EVERY:
            return reaches[0].region.read(reaches[0].offsets, transfer.width)
        rows = np.zeros(waves.count * LANES, f"V{transfer.width}")
        for reach in reaches:
            rows[reach.lanes] = reach.region.read(reach.offsets, transfer.width).view(rows.dtype)[:, 0]
        return rows.view(np.uint8).reshape(-1, transfer.width)

    return fetch


def _filled(transfer: Transfer) -> slice | None:
    first, count = vector_registers(transfer.target) if transfer.target else (0, 0)
    return slice(first, first + count) if count else None


def _load(transfer: Transfer) -> Effect:
    fetchers, filled = [_fetcher(transfer, offset) for offset in transfer.offsets], _filled(transfer)
    narrow = f"{'i' if transfer.kind in ('signed', 'sbyte', 'sshort') else 'u'}{transfer.width}"
    assert filled is not None

    def effect(waves: Waves) -> None:
        waves.issue(transfer.queue, filled)
        parts = [fetch(waves) for fetch in fetchers]
        if transfer.polls:
            waves.has_polled[waves.rows] = True
        for number, rows in enumerate(parts):
            rows = _transposed(transfer.transposed_bits, rows) if transfer.transposed_bits else rows
            words = rows.view(np.uint32) if transfer.width >= 4 else rows.view(narrow).astype(np.uint32)
            values: Array = words.T.reshape(-1, waves.count, LANES)
            if transfer.half:
                old = waves.v[filled, waves.rows]
                values = (
                    values << 16 | old & 0xFFFF if transfer.half.endswith("hi") else values & 0xFFFF | old & 0xFFFF0000
                )
            waves.write(filled.start + number * len(values), values)

    return effect


def _scalar_load(transfer: Transfer) -> Effect:
    (first, count), locate = scalar_registers(transfer.target or ""), locator(transfer, *transfer.offsets)

    def effect(waves: Waves) -> None:
        waves.issue(transfer.queue, slice(VECTOR_REGISTERS + first, VECTOR_REGISTERS + first + count))
        for reach in locate(waves):
            if waves.races:
                waves.races.read(waves, reach, transfer)
            offsets = np.minimum(reach.offsets + 4 * np.arange(count)[:, None], reach.region.size - 4)
            words = reach.region.read(offsets.ravel(), 4).view(np.uint32)
            waves.s[first : first + count, reach.spread(waves.numbers)] = words.reshape(count, -1)

    return effect


def _put(waves: Waves, reach: Reach, rows: Array, transfer: Transfer) -> None:
    """`rows` has the bytes of every lane."""
    rows = np.ascontiguousarray(rows[reach.lanes])
    before = reach.region.read(reach.offsets, reach.width) if waves.races else None
    reach.region.write(reach.offsets, rows)
    if waves.races and before is not None:
        waves.races.write(waves, reach, transfer, before, rows)
    note_written(waves, reach, transfer)


def note_written(waves: Waves, reach: Reach, transfer: Transfer) -> None:
    if footprint := reach.region.footprint:
        footprint.add(reach.offsets, reach.width, reach.spread(waves.groups[waves.places]), transfer.verb == "atomic")


def _store(transfer: Transfer) -> Effect:
    part = slice(2 * bool(transfer.half), 2 * bool(transfer.half) + transfer.width)
    stores = [
        (locator(transfer, at), vector_registers(data))
        for at, data in zip(transfer.offsets, transfer.sources, strict=True)
    ]

    def effect(waves: Waves) -> None:
        waves.issue(transfer.queue)
        for locate, source in stores:
            for reach in locate(waves):
                _put(waves, reach, lane_bytes(waves, *source).reshape(waves.count * LANES, -1)[:, part], transfer)

    return effect


def _copy_to_lds(transfer: Transfer) -> Effect:
    """Each lane fills its place in one run of LDS. What is narrower than a dword still takes one."""
    fetch, width = _fetcher(transfer, *transfer.offsets), max(transfer.width, 4)
    places = transfer.offsets[0] + (4 if width == 4 else 16) * LANE_IDS

    def effect(waves: Waves) -> None:
        waves.issue(transfer.queue)
        rows = fetch(waves)
        rows = np.pad(rows, ((0, 0), (0, width - transfer.width))) if transfer.width < width else rows
        starts = waves.s[M0, waves.rows, None] % (1 << LDS_ADDRESS_BITS)
        # Triton turns a wave's copy off by aiming it past any LDS, where the hardware drops it.
        live = waves.active if starts.max() < LARGEST_LDS else waves.lanes & (starts < LARGEST_LDS)
        for reach in waves.lds.locate(waves, starts + places, live, width, "writes"):
            _put(waves, reach, rows, transfer)

    return effect


def _transposed(bits: int, rows: Array) -> Array:
    """Each 16 lanes read a matrix of 16 columns row by row, and each lane ends up with one column."""
    elements = rows.view(np.uint16) if bits == 16 else unpacked(rows, bits)
    columns = np.ascontiguousarray(elements.reshape(len(rows) // 16, -1, 16).transpose(0, 2, 1)).reshape(len(rows), -1)
    return columns[:, ::2] | columns[:, 1::2] << 4 if bits == 4 else columns.view(np.uint8)


def _atomic(transfer: Transfer) -> Effect:
    locate, source, filled = (
        locator(transfer, *transfer.offsets),
        vector_registers(*transfer.sources),
        _filled(transfer),
    )
    apply = atomics.named(transfer.kind)

    def effect(waves: Waves) -> None:
        waves.issue(transfer.queue, filled)
        operands = lane_bytes(waves, *source).reshape(waves.count * LANES, -1)
        olds = np.zeros((len(operands), transfer.width), np.uint8)
        for reach in locate(waves):
            olds[reach.lanes], changed = apply(reach, operands[reach.lanes])
            if waves.races:
                waves.races.update(waves, reach, transfer, changed)
            note_written(waves, reach, transfer)
        if filled:
            waves.write(filled.start, olds.view(np.uint32).T.reshape(-1, waves.count, LANES))
            waves.has_polled[waves.rows] = True

    return effect
