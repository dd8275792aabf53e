"""An address space in which every access must fall inside an allocation."""

from bisect import bisect_right, insort
from dataclasses import dataclass, field

import numpy as np

from .wave import Array, Fault

# Allocations lie this far apart, so that no overrun lands in another.
SPACING = 1 << 40


@dataclass
class Region:
    base: int
    data: Array
    name: str
    # Which bytes were stored to, if anyone asked to know.
    written: Array | None = None
    _windows: dict[int, Array] = field(default_factory=dict)

    def windows(self, width: int) -> Array:
        """Row i is the `width` bytes from offset i."""
        if width not in self._windows:
            self._windows[width] = _windows(self.data, width)
        return self._windows[width]


class Memory:
    def __init__(self) -> None:
        self._regions: list[Region] = []

    def map(self, data: Array, name: str, base: int | None = None) -> Region:
        if base is None:
            base = (self._regions[-1].base // SPACING + 1) * SPACING if self._regions else SPACING
        region = Region(base, data, name)
        insort(self._regions, region, key=lambda each: each.base)
        return region

    def read(self, addresses: Array, width: int) -> Array:
        """A row of bytes for each address."""
        if not len(addresses):
            return np.empty((0, width), np.uint8)
        if region := self._holding(addresses, width, "reads"):
            return region.windows(width)[addresses - region.base]
        return np.concatenate([self.read(address, width) for address in addresses[:, None]])

    def write(self, addresses: Array, rows: Array) -> None:
        if not len(addresses):
            return
        width = rows.shape[1]
        if region := self._holding(addresses, width, "writes"):
            region.windows(width)[addresses - region.base] = rows
            if region.written is not None:
                _windows(region.written, width)[addresses - region.base] = True
        else:
            for address, row in zip(addresses[:, None], rows[:, None], strict=True):
                self.write(address, row)

    def read_padded(self, address: int, width: int) -> bytes:
        """The compiler widens scalar loads past the end of what it needs, so only the start must be inside."""
        region = self._holding(np.array([address]), 1, "reads")
        assert region is not None
        start = address - region.base
        return region.data[start : start + width].tobytes().ljust(width, b"\0")

    def _holding(self, addresses: Array, width: int, verb: str) -> Region | None:
        """The region that holds them all, or None if each has to be looked up alone."""
        low, high = int(addresses.min()), int(addresses.max())
        region = self._regions[max(bisect_right(self._regions, low, key=lambda each: each.base) - 1, 0)]
        if region.base <= low and high + width <= region.base + len(region.data):
            return region
        if low != high:
            return None
        nearest = min(self._regions, key=lambda each: abs(low - each.base))
        if abs(low - nearest.base) > SPACING // 4:
            raise Fault(f"It {verb} out of bounds, at address {low:#x}, which is near none of its tensors")
        place = f"byte {low - nearest.base:,} of {nearest.name}, which has {len(nearest.data):,}"
        raise Fault(f"It {verb} out of bounds: {width} bytes from {place}")


def _windows(data: Array, width: int) -> Array:
    return np.ndarray((len(data) - width + 1, width), data.dtype, data, strides=(1, 1))
