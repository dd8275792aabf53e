"""Which workgroup wrote each part of a tensor."""

import numpy as np

from .granules import Granules
from .waves import Array

# A few workgroups that share a place are enough to look at more closely.
MAX_OVERLAPPING = 16


class Footprint:
    def __init__(self, size: int) -> None:
        self._granules = Granules(size)
        self.overlapping: set[int] = set()
        # A survey noted stores here without making them.
        self.lacks_values = False
        # What earlier launches wrote, if that is all that it holds; and the first other byte that was read.
        self.initialised: Footprint | None = None
        self.stray_read: int | None = None

    @property
    def is_empty(self) -> bool:
        return not self._granules.layers

    @property
    def granule_bytes(self) -> int:
        return self._granules.bytes

    @property
    def writers(self) -> Array:
        """For each granule, one more than the number of the last workgroup that wrote it, or else 0."""
        return self._granules["writer"]

    def note_read(self, offsets: Array, groups: Array) -> None:
        if not self.is_empty:
            self._note_overlap(self.writers[offsets // self.granule_bytes], groups + 1)
        if (known := self.initialised) and self.stray_read is None:
            self.stray_read = next(iter(offsets[known.writers[offsets // known.granule_bytes] == 0].tolist()), None)

    def absorb(self, other: "Footprint") -> None:
        self._granules.covering(np.zeros(1, int), other.granule_bytes)
        theirs = other.writers.repeat(other.granule_bytes // self.granule_bytes)[: len(self.writers)]
        np.maximum(self.writers, theirs, out=self.writers)

    def add(self, offsets: Array, width: int, groups: Array, is_atomic: bool = False) -> None:
        at = self._granules.covering(offsets, width)
        ours = (groups + 1).astype(np.int32).repeat(len(at) // len(offsets))
        before = self.writers[at]
        self.writers[at] = ours
        if not is_atomic:
            self._note_overlap(before, ours)
            self._note_overlap(self.writers[at], ours)

    def _note_overlap(self, theirs: Array, ours: Array) -> None:
        if len(self.overlapping) < MAX_OVERLAPPING and (shared := (theirs != ours) & (theirs != 0)).any():
            self.overlapping |= {int(each[shared.argmax()]) - 1 for each in (theirs, ours)}
