"""Finds two accesses to one place, at least one of them a write, that nothing puts in order."""

from collections.abc import Callable, Hashable

import numpy as np

from .addressing import Transfer
from .granules import Granules
from .idle_reads import RacingReads
from .memory import Reach, Region
from .ordering import NO_QUEUE, Ordering
from .routes import Route
from .shadow import CROWD, READERS, TWIN, UPDATERS, WRITER, Access
from .waves import Array, Fault, Waves

REMEDY = "If that is intended, give the case check_races=False."


class RaceDetector:
    """Of one launch. It raises Fault for a race, except for those that it leaves in `racing_reads`."""

    def __init__(self, route: Route, position_of: Callable[[int], object]) -> None:
        self.route, self.position_of = route, position_of
        verbs = np.array([flow.transfer.verb if flow.transfer else "" for flow in route.flows])
        self._loads, self._stores = verbs == "load", verbs == "store"
        self.racing_reads = RacingReads()
        self.ordering = Ordering()
        self._shadows: dict[Region, Granules] = {}

    def begin(self, waves: Waves) -> None:
        self._shadows = {region: shadow for region, shadow in self._shadows.items() if region.footprint}
        self._shadows[waves.lds.region] = Granules(waves.lds.region.size)
        self.ordering.begin(waves)

    def read(self, waves: Waves, reach: Reach, transfer: Transfer) -> None:
        if not (access := self._access(waves, reach, transfer)):
            return
        if transfer.polls:
            self._synchronise(access, acquires=True)
        self._check_writer(access)
        if not transfer.polls:
            self._check(access, UPDATERS)
            access.join(READERS)

    def write(self, waves: Waves, reach: Reach, transfer: Transfer, before: Array, rows: Array) -> None:
        """After the lanes' `rows` were written over `before`."""
        if transfer.is_coherent and reach.region.footprint and _one_address_a_wave(waves, reach):
            return self.update(waves, reach, transfer, (before != rows).any(axis=1))
        if not (access := self._access(waves, reach, transfer)):
            return None
        shadow, changing = access.shadow, access.where(access.shadow.differing(before, rows))
        self._check(changing, WRITER, TWIN, READERS, UPDATERS)
        if (overwritten := shadow.differing(reach.region.read(reach.offsets, reach.width), rows)).any():
            self._check_one_instruction(access, overwritten)
        shadow[WRITER][changing.at] = changing.events
        for layer in shadow.layers.keys() & {TWIN, CROWD}:
            shadow[layer][changing.at] = 0
        if (twins := access.where(shadow[WRITER][access.at] != access.events)).at.size:
            others = shadow[TWIN][twins.at]
            shadow[TWIN][twins.at] = twins.events
            if (
                crowded := (shadow[TWIN][twins.at] != twins.events) | self.ordering.unordered(others, twins.events)
            ).any():
                shadow[CROWD][twins.at[crowded]] = 1
        return None

    def update(self, waves: Waves, reach: Reach, transfer: Transfer, changed: Array) -> None:
        """After an atomic. `changed` says which of its lanes changed the value."""
        if not (access := self._access(waves, reach, transfer)):
            return
        if not access.is_lds:
            self._synchronise(access, transfer.polls, changed)
        self._check_writer(access)
        changing = access.where(changed.repeat(len(access.at) // len(changed)))
        self._check(changing, TWIN, READERS)
        changing.join(UPDATERS)

    def _access(self, waves: Waves, reach: Reach, transfer: Transfer) -> Access | None:
        """None where nothing is shared, as in scratch memory and the kernel's arguments."""
        is_lds = reach.region is waves.lds.region
        if reach.region not in self._shadows:
            if not reach.region.footprint:
                return None
            self._shadows[reach.region] = Granules(reach.region.size)
        shadow, events = self._shadows[reach.region], self.ordering.log(transfer.queue if is_lds else NO_QUEUE)
        at, by_lane = shadow.covering(reach.offsets, reach.width), reach.spread(events)
        by_granule = by_lane if len(at) == len(by_lane) else by_lane.repeat(len(at) // len(by_lane))
        return Access(self.ordering, waves, reach, shadow, at, by_granule)

    def _check(self, access: Access, *layers: str) -> None:
        for layer in layers:
            for earlier in access.remembered(layer):
                if (found := access.unordered(earlier)).size:
                    self._report(access, found, earlier[found])

    def _check_writer(self, access: Access) -> None:
        """A reader may rely on any one of those who wrote the same value."""
        for writers in access.remembered(WRITER):
            if (found := access.unordered(writers)).size:
                twins, crowd = (access.shadow[layer][access.at[found]] for layer in (TWIN, CROWD))
                found = found[(crowd == 0) & ((twins == 0) | self.ordering.unordered(twins, access.events[found]))]
            if found.size:
                self._report(access, found, writers[found])

    def _check_one_instruction(self, access: Access, overwritten: Array) -> None:
        """Waves that run a store together may write different values to one place."""
        places, slots = np.unique(access.at, return_inverse=True)
        survivors = np.zeros(len(places), np.int32)
        survivors[slots[~overwritten]] = access.events[~overwritten]
        winners = survivors[slots]
        if (found := np.flatnonzero(overwritten & (winners != 0) & (winners != access.events))).size:
            raise self._race(access, found[0], winners[found[0]])

    def _synchronise(self, access: Access, acquires: bool, changed: Array | None = None) -> None:
        """A wave that reaches one address meets others there. One that reaches several stands for the whole tensor."""
        if not self.route.polls:
            return
        reach, events = access.reach, access.events[:: len(access.at) // len(access.reach.offsets)]
        starts = np.flatnonzero(np.diff(events, prepend=0))
        lows, highs = (pick.reduceat(reach.offsets, starts).tolist() for pick in (np.minimum, np.maximum))
        releases = [False] * len(starts) if changed is None else np.logical_or.reduceat(changed, starts).tolist()
        anywhere, everywhere = (reach.region, "any"), (reach.region, "all")
        for event, low, high, is_release in zip(events[starts].tolist(), lows, highs, releases, strict=True):
            place: Hashable = (reach.region, low) if low == high else everywhere
            if acquires:
                self.ordering.acquire(event, [place, everywhere] if low == high else [anywhere])
            if is_release:
                self.ordering.release(event, [place, anywhere])

    def _report(self, access: Access, found: Array, earlier: Array) -> None:
        groups, waves, pcs = (self.ordering.columns[name] for name in ("group", "wave", "pc"))
        later = access.events[found]
        reads, writes = (later, earlier) if self._loads[access.waves.pc] else (earlier, later)
        may_be_idle = self._loads[pcs[reads]] & self._stores[pcs[writes]] & (groups[reads] == groups[writes])
        if not may_be_idle.all():
            raise self._race(access, found[may_be_idle.argmin()], earlier[may_be_idle.argmin()])
        self.racing_reads.first = self.racing_reads.first or self._race(access, found[0], earlier[0])
        self.racing_reads.add(pcs[reads], waves[reads], waves[writes])

    def _race(self, access: Access, index: int, earlier: int) -> Fault:
        later, columns, offset = (
            access.events[index],
            self.ordering.columns,
            int(access.at[index]) * access.shadow.bytes,
        )
        place = f"byte {offset % access.waves.lds.pitch if access.is_lds else offset:,} of {access.reach.region.name}"
        first, second = (
            f"wave {columns['wave'][event]} of workgroup {self.position_of(columns['group'][event])} "
            f"runs {self.route.program.describe(columns['pc'][event])}"
            for event in (earlier, later)
        )
        if columns["group"][earlier] != columns["group"][later]:
            lack = "no atomic or lock orders the two workgroups"
        elif columns["wave"][earlier] == columns["wave"][later]:
            lack = "no wait for the first lies between them"
        elif columns["phase"][earlier] < columns["phase"][later]:
            lack = "the first is not waited for before the barrier that lies between them"
        else:
            lack = "no barrier lies between them"
        return Fault(f"It has a race on {place}: {first}, {second}, and {lack}. {REMEDY}", None)


def _one_address_a_wave(waves: Waves, reach: Reach) -> bool:
    return not (np.diff(reach.offsets).astype(bool) & (np.diff(reach.spread(waves.numbers)) == 0)).any()
