"""What the race detector remembers about memory.

Each granule remembers these events, so that whichever of the two runs second finds the other:

- its last writer, and its twin, who since wrote the value that it already had;
- who has read it, and who has updated it atomically: in LDS one event for each wave, and in global memory the last,
  one of another wave and one of another workgroup.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from .granules import Granules
from .memory import Reach
from .ordering import Ordering
from .waves import Array, Waves

WRITER, TWIN, READERS, UPDATERS = "writer", "twin", "reader", "updater"
# Set where three or more have written one value, and it is no longer known who they were.
CROWD = "crowd"


class Access:
    """The granules that an access touches, each with the event of the wave that does."""

    def __init__(
        self, ordering: Ordering, waves: Waves, reach: Reach, shadow: Granules, at: Array, events: Array
    ) -> None:
        self.ordering, self.waves, self.reach, self.shadow, self.at, self.events = (
            ordering,
            waves,
            reach,
            shadow,
            at,
            events,
        )
        self.is_lds = reach.region is waves.lds.region

    def where(self, chosen: Array) -> "Access":
        if chosen.all():
            return self
        return Access(self.ordering, self.waves, self.reach, self.shadow, self.at[chosen], self.events[chosen])

    def remembered(self, role: str) -> Iterator[Array]:
        """Each layer of that role that exists so far."""
        for name, layer in list(self.shadow.layers.items()):
            if name == role or (isinstance(name, tuple) and name[0] == role):
                yield layer[self.at]

    def unordered(self, earlier: Array) -> Array:
        """The indices at which these events are not sure to come before this access."""
        doubts = np.flatnonzero(~self.ordering.settled.take(earlier) if self.is_lds else earlier)
        return doubts[self.ordering.unordered(earlier[doubts], self.events[doubts])] if doubts.size else doubts

    def join(self, role: str) -> None:
        """Adds the access to those that its granules remember in that role."""
        groups, waves = (self.ordering.columns[name] for name in ("group", "wave"))
        if self.is_lds:
            # Events, like the running waves, are in the order of the waves' numbers within their workgroups.
            ours = waves.take(self.events)
            bounds = ours.searchsorted(np.arange(self.waves.per_group + 1, dtype=ours.dtype)).tolist()
            for wave, (start, end) in enumerate(pairwise(bounds)):
                if end > start:
                    self.shadow[role, wave][self.at[start:end]] = self.events[start:end]
            return
        last = self.shadow[role, "last"]
        before, last[self.at] = last[self.at], self.events
        after = last[self.at]
        for displaced in (before, self.events):
            if (kept := np.flatnonzero((displaced != after) & (displaced != 0))).size:
                at, theirs, ours = self.at[kept], displaced[kept], after[kept]
                apart = groups.take(theirs) != groups.take(ours)
                for name, chosen in (("group", apart), ("wave", ~apart & (waves.take(theirs) != waves.take(ours)))):
                    if chosen.any():
                        self.shadow[role, name][at[chosen]] = theirs[chosen]
