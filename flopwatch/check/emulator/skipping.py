"""Lets a survey skip the middle of a long loop, where that can be done exactly.

It watches two trips. If all that one trip hands to the next only adds constants, it jumps ahead to just before the
next event: a comparison that turns, or a register that overflows. The trips around each event then run as they are.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from . import scalar
from .dataflow import EXEC_BITS, REGISTERS, SCC_BIT, numbers_in
from .operands import TYPES, Reader, bits_reader
from .slicing import AddressSlice
from .waves import VECTOR_REGISTERS, Array, Effect, Waves

WATCHED_TRIPS = 2
NEVER = 1 << 40
HALF_RANGE = 1 << 31
# What decides whether a loop goes on: for the whole wave, or lane by lane.
_EXITS = ("s_cbranch_scc", "s_cbranch_vcc", "s_andn2_b64 exec")
_COMPARISON = re.compile(r"[sv]_cmpk?_(eq|ne|lg|[lg][te])_[iu](32|64)")
_SUM = re.compile(
    r"[sv]_((add|sub)(rev|c|b|brev|k|3)?(_co)?_[iu]32|movk?_|accvgpr_|cselect|cndmask|(readfirst|read|write)lane|lshl\d?_add)"
    r"|s_ashr_i32 .*, 31$|v_ashrrev_i32\w* v\d+, 31,"
)
# These are linear as long as only one of their operands moves.
_PRODUCT = re.compile(r"s_mulk?_i32|v_mul_lo_u32|v_mad_[iu]64_[iu]32|s_lshl_b|v_lshlrev_b(32|64)")


class _Probe(NamedTuple):
    """An instruction that the next trip depends on."""

    reads: list[int]
    writes: list[int]
    is_linear: bool
    is_product: bool
    compared: list[Reader]


class _Trip(NamedTuple):
    carried: list[int]
    probes: dict[int, _Probe]


class LoopSkipper:
    """`is_too_long` is given a trip's instructions and the trips that could be skipped."""

    def __init__(self, code: AddressSlice, is_too_long: Callable[[list[int], float], bool]) -> None:
        self.code, self.is_too_long = code, is_too_long
        self._trips: dict[tuple[int, ...], _Trip | None] = {}
        self._last_trips: dict[int, _Trip] = {}
        self.reset()

    def reset(self, edge: int | None = None) -> None:
        self._edge, self._probes, self._pause, self.is_watching = edge, dict[int, _Probe](), 0, False
        self._seen: list[tuple[list[int], list[Array], dict[int, list[Array]]]] = []

    def watch(self, pc: int, waves: Waves, effect: Effect) -> object:
        path, _, values = self._seen[-1]
        path.append(pc)
        if probe := self._probes.get(pc):
            values[pc] = [*_values(waves, probe.reads), *(read(waves).astype(np.int64) for read in probe.compared)]
        outcome = effect(waves)
        if probe:
            values[pc] += _values(waves, probe.writes)
        return outcome

    def at_back_edge(self, edge: int, header: int, waves: Waves) -> tuple[list[int], Array] | None:
        """If it skips, gives the instructions of a trip, and how many trips each wave skipped."""
        if edge != self._edge:
            self.reset(edge)
        if self._pause:
            self._pause -= 1
            return None
        trip, skipped = self._last_trips.get(edge), None
        if self._seen:
            path = self._seen[-1][0]
            if (found := self._trip(path, header)) is None or found is not trip:
                self._seen = []
            if (trip := found) is None:
                self.is_watching, self._pause = False, NEVER
                return None
            self._last_trips[edge] = trip
        if trip and len(self._seen) == WATCHED_TRIPS:
            trips = self._horizon(trip, waves)
            if trips.any() and self.is_too_long(path, float(trips.mean())):
                self._advance(trip, waves, trips)
                skipped = path, trips
            self.reset(edge)
            self._pause = 1 if skipped else max(int(trips.min()), 8)
            return skipped
        self._probes, self.is_watching = trip.probes if trip else {}, True
        self._seen.append(([], _values(waves, trip.carried) if trip else [], {}))
        return None

    def _trip(self, path: list[int], header: int) -> _Trip | None:
        if (key := tuple(path)) not in self._trips:
            self._trips[key] = self._analysed(path, header)
        return self._trips[key]

    def _analysed(self, path: list[int], header: int) -> _Trip | None:
        graph, lines = self.code.graph, self.code.graph.program.lines
        is_masked = any("saveexec" in lines[pc] for pc in self.code.computed.intersection(path))
        # What a skipped masked block would have written counts too.
        span = {*path, *range(min(path), max(path))} & self.code.computed
        written = 0
        for pc in span:
            written |= graph.flows[pc].writes
        needed = carried = written & self.code.live[header][0] & ~EXEC_BITS
        if carried & ~REGISTERS or any(
            graph.flows[pc].writes & carried for pc in span.difference(path) if not graph.all_active[pc]
        ):
            return None
        probes = {}
        for pc in reversed([pc for pc in path if pc in self.code.computed]):
            flow = graph.flows[pc]
            if flow.writes & needed or lines[pc].startswith(_EXITS):
                if flow.transfer or (is_masked and not graph.all_active[pc]):
                    return None
                probes[pc] = self._probe(pc, flow.reads & ~EXEC_BITS, flow.writes & (needed | ~SCC_BIT))
                needed = needed & ~flow.writes | flow.reads & ~EXEC_BITS
        return _Trip(numbers_in(carried), probes)

    def _probe(self, pc: int, reads: int, writes: int) -> _Probe:
        instruction, compared = self.code.graph.program.instruction(pc), list[Reader]()
        if (found := _COMPARISON.match(instruction.opcode)) and found.string[0] == "s":
            compared = [partial(_as_column, read) for read in scalar.compared(instruction)]
        elif found:
            compared = [bits_reader(text, TYPES[f"u{found[2]}"]) for text in instruction.operands[1:]]
        is_linear = bool(found or _SUM.match(instruction.text)) and "sdwa" not in instruction.opcode
        return _Probe(
            numbers_in(reads), numbers_in(writes), is_linear, bool(_PRODUCT.match(instruction.opcode)), compared
        )

    def _horizon(self, trip: _Trip, waves: Waves) -> Array:
        """How many trips each wave can skip."""
        (_, first, early), (_, second, late) = self._seen
        until_turn, until_overflow = np.full((2, waves.count), NEVER)
        steps = zip(first, second, _values(waves, trip.carried), strict=True)
        if any((b - a != c - b).any() for a, b, c in steps):
            return until_turn * 0
        for pc, probe in trip.probes.items():
            reads, sides = len(probe.reads), len(probe.compared)
            moving = [bool((a != b).any()) for a, b in zip(early[pc], late[pc], strict=True)]
            if any(moving) and not (probe.is_linear or (probe.is_product and sum(moving[:reads]) == 1)):
                return until_turn * 0
            if sides and any(moving[reads + sides :]):
                return until_turn * 0
            if sides:
                before, now = (values[pc][reads] - values[pc][reads + 1] for values in (early, late))
                until_turn = np.minimum(until_turn, _trips_to_zero(now, now - before))
            for number, (before, now) in enumerate(zip(early[pc], late[pc], strict=True)):
                if moving[number] and not reads <= number < reads + sides:
                    step, within = (now - before).view(np.int32).astype(np.int64), (now % HALF_RANGE).astype(np.int64)
                    until_overflow = np.minimum(
                        until_overflow, _trips_to_zero(np.where(step > 0, within - HALF_RANGE, within), step)
                    )
        # With no comparison to end it, it is not known how long the loop is.
        return np.where(until_turn < NEVER, np.maximum(np.minimum(until_turn, until_overflow) - 2, 0), 0)

    def _advance(self, trip: _Trip, waves: Waves, trips: Array) -> None:
        for number, before, now in zip(trip.carried, self._seen[-1][1], _values(waves, trip.carried), strict=True):
            later = now + (now - before) * trips[:, None].astype(np.uint32)
            if number < VECTOR_REGISTERS:
                waves.v[number, waves.rows] = later
            else:
                waves.s[number - VECTOR_REGISTERS, waves.rows] = later[:, 0]


def _as_column(read: Reader, waves: Waves) -> Array:
    return read(waves)[:, None]


def _values(waves: Waves, numbers: list[int]) -> list[Array]:
    return [
        (
            waves.v[number, waves.rows]
            if number < VECTOR_REGISTERS
            else waves.s[number - VECTOR_REGISTERS, waves.rows, None]
        ).copy()
        for number in numbers
    ]


def _trips_to_zero(values: Array, steps: Array) -> Array:
    """For each wave, the trips until the first of its lanes reaches zero."""
    approaching = (steps != 0) & (np.sign(values) != np.sign(steps))
    return np.where(approaching, np.abs(values) // np.maximum(np.abs(steps), 1), NEVER).min(axis=1)
