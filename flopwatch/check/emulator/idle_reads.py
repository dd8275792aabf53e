"""A read that races does no harm if its wave throws the value away, and Triton emits such reads.

Where a tile is smaller than the workgroup, several waves load the same elements and only one of them stores. So a race
between a load and a store of one workgroup counts only if the results change when the load gives something else.
"""

from collections import defaultdict
from functools import partial

import numpy as np

from .dataflow import numbers_in
from .routes import Route
from .waves import VECTOR_REGISTERS, Array, Effect, Fault, Waves


class RacingReads:
    """Of one launch: the loads that raced with a store of their own workgroup."""

    def __init__(self) -> None:
        self.first: Fault | None = None
        self._readers: dict[int, set[int]] = defaultdict(set)
        self._writers: dict[int, set[int]] = defaultdict(set)

    def add(self, pcs: Array, readers: Array, writers: Array) -> None:
        """Each load's instruction, its wave's number in the workgroup, and that of the wave that stored."""
        for code in np.unique(pcs.astype(np.int64) << 16 | readers.astype(np.int64) << 8 | writers).tolist():
            self._readers[code >> 16].add(code >> 8 & 0xFF)
            self._writers[code >> 16].add(code & 0xFF)

    def spoil(self, route: Route, word: int) -> None:
        """Makes those loads give this word, in every wave that may have raced."""
        for pc, readers in self._readers.items():
            # Not every reader of global memory is remembered, so only the waves that store are spared.
            spared = list(self._writers[pc] - readers)
            route.effects[pc] = partial(_spoiled, route.decode(pc), numbers_in(route.flows[pc].writes), spared, word)


def _spoiled(load: Effect, registers: list[int], spared: list[int], word: int, waves: Waves) -> None:
    load(waves)
    racing = ~np.isin(waves.numbers // len(waves.groups), spared)
    for register in registers:
        if register < VECTOR_REGISTERS:
            waves.write(register, np.full((1, 1, 1), word, np.uint32), waves.lanes & racing[:, None])
        else:
            waves.s[register - VECTOR_REGISTERS, waves.numbers[racing]] = word
