"""Notes about a region's bytes, kept for granules as large as its accesses allow."""

import numpy as np

from .waves import Array

LARGEST = 16


class Granules:
    """Layers of integers, each with one for every granule. A layer starts as zeros when it is first asked for."""

    def __init__(self, size: int) -> None:
        self.size, self.bytes = size, LARGEST
        self.layers: dict[object, Array] = {}

    def __getitem__(self, name: object) -> Array:
        if name not in self.layers:
            self.layers[name] = np.zeros(-(-self.size // self.bytes), np.int32)
        return self.layers[name]

    def covering(self, offsets: Array, width: int) -> Array:
        """The granules of these accesses, one access after another. Granules are split until all are whole."""
        bits = int(np.bitwise_or.reduce(offsets)) | width
        if (finest := bits & -bits) < self.bytes:
            count = -(-self.size // finest)
            self.layers = {name: layer.repeat(self.bytes // finest)[:count] for name, layer in self.layers.items()}
            self.bytes = finest
        first = offsets >> self.bytes.bit_length() - 1
        if width == self.bytes:
            return first
        granules = np.empty((len(first), width // self.bytes), np.int64)
        for step in range(granules.shape[1]):
            np.add(first, step, out=granules[:, step])
        return granules.ravel()

    def differing(self, old: Array, new: Array) -> Array:
        """For each granule of two arrays of accessed bytes, whether they differ in it."""
        kind = f"u{min(self.bytes, 8)}"
        differs = np.ascontiguousarray(old).view(kind).ravel() != np.ascontiguousarray(new).view(kind).ravel()
        return differs if self.bytes < LARGEST else differs.view(np.uint16) != 0
