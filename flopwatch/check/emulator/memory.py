"""Address spaces in which every access must fall inside an allocation."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .footprint import Footprint
from .waves import EVERY, LANES, POISON, Array, Fault, Index, Waves

# Allocations lie this far apart, so that no overrun lands in another.
SPACING = 1 << 40


class Region:
    """An allocation. Its bytes are fetched at their first use, since a survey of addresses needs few."""

    def __init__(self, name: str, size: int, contents: Callable[[], Array], is_tensor: bool = False) -> None:
        self.name, self.size, self._contents = name, size, contents
        self.base = 0
        self.footprint = Footprint(size) if is_tensor else None

    @classmethod
    def of(cls, name: str, data: Array, is_tensor: bool = False) -> "Region":
        return cls(name, len(data), lambda: data, is_tensor)

    @cached_property
    def data(self) -> Array:
        return self._contents()

    def read(self, offsets: Array, width: int) -> Array:
        """A row of bytes for each offset."""
        return self._windows(width)[offsets].view(np.uint8).reshape(-1, width)

    def write(self, offsets: Array, rows: Array) -> None:
        windows = self._windows(rows.shape[1])
        windows[offsets] = np.ascontiguousarray(rows).view(windows.dtype)[:, 0]

    def _windows(self, width: int) -> Array:
        """Item i is the `width` bytes from offset i."""
        kind = f"u{width}" if width in (1, 2, 4, 8) else f"V{width}"
        return np.ndarray(self.size - width + 1, kind, self.data, strides=(1,))


class Reach(NamedTuple):
    """The part of an access that falls in one region."""

    region: Region
    offsets: Array
    # Whose they are, among the lanes of the running waves laid end to end.
    lanes: Index
    width: int

    def spread(self, by_wave: Array) -> Array:
        """A value for each offset, from one for each running wave."""
        return by_wave.repeat(LANES) if isinstance(self.lanes, slice) else by_wave[self.lanes // LANES]


class Memory:
    """Global memory."""

    def __init__(self) -> None:
        self._regions: list[Region] = []
        self._bases = np.zeros(0, np.int64)

    def map(self, region: Region, base: int | None = None) -> Region:
        """In rising order of address."""
        region.base = base or (int(self._bases.max(initial=0)) // SPACING + 1) * SPACING
        self._regions.append(region)
        self._bases = np.append(self._bases, region.base)
        return region

    def locate(self, waves: Waves, where: Array, live: Array | None, width: int, verb: str) -> list[Reach]:
        addresses, lanes = _flattened(waves, where, live)
        if not len(addresses):
            return []
        low, high = int(addresses.min()), int(addresses.max())
        region = self._regions[self._number_of(low)]
        if region.base <= low and high + width <= region.base + region.size:
            return [Reach(region, addresses - region.base, lanes, width)]
        numbers, lanes = self._number_of(addresses), np.arange(waves.count * LANES)[lanes]
        reaches = []
        for number in np.unique(numbers):
            region, its = self._regions[number], numbers == number
            offsets = addresses[its] - region.base
            if (outside := (offsets < 0) | (offsets > region.size - width)).any():
                raise self._fault(int(addresses[its][outside][0]), width, verb, int(lanes[its][outside][0]))
            reaches.append(Reach(region, offsets, lanes[its], width))
        return reaches

    def _number_of(self, addresses: Array | int) -> Array:
        return np.maximum(self._bases.searchsorted(addresses, side="right") - 1, 0)

    def _fault(self, address: int, width: int, verb: str, lane: int) -> Fault:
        nearest = min(self._regions, key=lambda each: abs(address - each.base))
        if abs(address - nearest.base) > SPACING // 4:
            return Fault(
                f"It {verb} out of bounds, at address {address:#x}, which is near none of its tensors", lane // LANES
            )
        return _out_of_bounds(verb, width, address - nearest.base, nearest.name, nearest.size, lane)


class Partitioned:
    """A memory of which each workgroup or lane has a part of its own. `starts` gives the running lanes' parts."""

    def __init__(self, name: str, parts: int, part_bytes: int, starts: Callable[[Waves], Array]) -> None:
        self.part_bytes, self._starts = part_bytes, starts
        # Parts start at multiples of the widest access.
        self.pitch = -(-part_bytes // 16) * 16
        self.region = Region(name, parts * self.pitch, lambda: np.full(parts * self.pitch, POISON, np.uint8))

    def locate(self, waves: Waves, where: Array, live: Array | None, width: int, verb: str) -> list[Reach]:
        if where.max() > self.part_bytes - width:
            offsets, lanes = _flattened(waves, where, live)
            if (outside := np.flatnonzero(offsets > self.part_bytes - width)).size:
                lane = int(np.arange(waves.count * LANES)[lanes][outside[0]])
                raise _out_of_bounds(verb, width, int(offsets[outside[0]]), self.region.name, self.part_bytes, lane)
        offsets, lanes = _flattened(waves, where + self._starts(waves) * self.pitch, live)
        return [Reach(self.region, offsets, lanes, width)] if len(offsets) else []


def _flattened(waves: Waves, where: Array, live: Array | None) -> tuple[Array, Index]:
    flat = (where if where.shape == (waves.count, LANES) else np.broadcast_to(where, (waves.count, LANES))).ravel()
    if live is None:
        return flat, EVERY
    lanes = np.flatnonzero(live)
    return flat[lanes], lanes


def _out_of_bounds(verb: str, width: int, offset: int, name: str, size: int, lane: int) -> Fault:
    return Fault(
        f"It {verb} out of bounds: {width} bytes from byte {offset:,} of {name}, which has {size:,}", lane // LANES
    )
