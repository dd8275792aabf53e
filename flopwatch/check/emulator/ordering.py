"""Which accesses are sure to come before which others: by program order, waits, barriers and atomics."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from .waves import Array, Queue, Waves

# Stands for the queue of an access to global memory, which a barrier orders with no wait.
NO_QUEUE = len(Queue)
# An event is one wave's part in one access. `row` is that wave's number in its batch, and `phase` its barriers so far.
EVENT: dict[str, type] = {
    **dict.fromkeys(("group", "row", "pc", "phase", "ticket"), np.int32),
    **dict.fromkeys(("wave", "queue"), np.int8),
}

# How many releases at each place a wave has seen, first hand or not.
Knowledge = dict[Hashable, int]


class _Release(NamedTuple):
    place: Hashable
    number: int
    # It covers all that its workgroup did before so many barriers, and its own wave's events up to this one.
    barriers: int
    wave: int
    event: int


class Ordering:
    """Event 0 stands for no access at all."""

    def __init__(self) -> None:
        self._count = 1
        self.columns: dict[str, Array] = {name: np.zeros(1024, dtype) for name, dtype in EVENT.items()}
        # Whether each event is before all that its workgroup does from now on.
        self.settled = np.arange(1024) == 0
        self._releases: dict[int, list[_Release]] = defaultdict(list)
        self._released: Counter[Hashable] = Counter()
        self._carried: dict[Hashable, Knowledge] = defaultdict(dict)

    def begin(self, waves: Waves) -> None:
        self._waves = waves
        self._barriers = np.zeros(waves.total, np.int32)
        self._unsettled, self._sorted_up_to = np.zeros(0, np.int64), self._count
        self._known: dict[int, Knowledge] = {}

    def log(self, queue: int) -> Array:
        """An event for each running wave."""
        waves = self._waves
        start, self._count = self._count, self._count + waves.count
        if self._count > len(self.settled):
            self.columns = {name: _grown(column, 2 * self._count) for name, column in self.columns.items()}
            self.settled = _grown(self.settled, 2 * self._count)
        phases = self._barriers[waves.rows]
        tickets = phases if queue == NO_QUEUE else waves.issued[queue, waves.rows]
        wave, place = np.divmod(waves.numbers, len(waves.groups))
        values = (waves.groups[place], waves.numbers, waves.pc, phases, tickets, wave, queue)
        for column, value in zip(self.columns.values(), values, strict=True):
            column[start : self._count] = value
        return np.arange(start, self._count, dtype=np.int32)

    def pass_barrier(self, passing: Array) -> None:
        """`passing` says of each wave in the batch whether its workgroup has met at a barrier."""
        self._barriers += passing
        events = np.append(self._unsettled, np.arange(self._sorted_up_to, self._count))
        rows, queues, tickets = (self.columns[name][events] for name in ("row", "queue", "ticket"))
        done = passing[rows] & (tickets <= np.vstack([self._waves.retired, self._barriers])[queues, rows])
        self.settled[events[done]] = True
        self._unsettled, self._sorted_up_to = events[~done], self._count
        size = len(self._waves.groups)
        for place in {row % size for row in self._known if passing[row]}:
            shared = _merged(self._known.get(row, {}) for row in range(place, self._waves.total, size))
            self._known |= dict.fromkeys(range(place, self._waves.total, size), shared)

    def unordered(self, earlier: Array, later: Array) -> Array:
        """Pair by pair. The later events are the running waves' newest."""
        groups, rows, _, phases, tickets, _, queues = self.columns.values()
        together, row = groups[earlier] == groups[later], rows[later]
        # A wave's accesses keep their order, except that a copy to LDS is overtaken by all but other copies.
        in_flight = (queues[earlier] == Queue.VECTOR) & (queues[later] != Queue.VECTOR)
        if in_flight.any():
            self._waves.catch_up()
            in_flight &= tickets[earlier] > self._waves.retired[Queue.VECTOR, row]
        # LDS does the reads and writes of all waves in the order of their issue, as LLVM assumes. Copies bypass that.
        in_line = (queues[earlier] == Queue.LDS) & (queues[later] == Queue.LDS) & (phases[earlier] < phases[later])
        ordered = self.settled[earlier] | in_line | ((rows[earlier] == row) & ~in_flight)
        found = (earlier != 0) & ~(together & ordered)
        if self._known and (doubts := np.flatnonzero(found & (queues[earlier] == NO_QUEUE))).size:
            pairs, places = np.unique(earlier[doubts].astype(np.int64) << 32 | row[doubts], return_inverse=True)
            found[doubts] = np.array([not self._has_seen(*divmod(pair, 1 << 32)) for pair in pairs.tolist()])[places]
        return found

    def acquire(self, event: int, places: Iterable[Hashable]) -> None:
        row = int(self.columns["row"][event])
        if carried := [self._carried[place] for place in places if place in self._carried]:
            self._known[row] = _merged([self._known.get(row, {}), *carried])

    def release(self, event: int, places: Iterable[Hashable]) -> None:
        group, wave, row = (int(self.columns[name][event]) for name in ("group", "wave", "row"))
        for place in places:
            self._released[place] += 1
            number = self._released[place]
            self._releases[group].append(_Release(place, number, int(self._barriers[row]), wave, event))
            self._carried[place] = _merged([self._carried[place], self._known.get(row, {}), {place: number}])

    def _has_seen(self, event: int, row: int) -> bool:
        group, wave, barriers = (self.columns[name][event] for name in ("group", "wave", "phase"))
        known = self._known.get(row, {})
        return any(
            known.get(release.place, 0) >= release.number
            and (barriers < release.barriers or (wave == release.wave and event <= release.event))
            for release in self._releases.get(int(group), ())
        )


def _merged(parts: Iterable[Knowledge]) -> Knowledge:
    *smaller, largest = sorted({id(part): part for part in parts}.values(), key=len)
    merged = dict(largest)
    for part in smaller:
        merged |= {place: count for place, count in part.items() if count > merged.get(place, 0)}
    return merged


def _grown(column: Array, size: int) -> Array:
    return np.pad(column, (0, size - len(column)))
