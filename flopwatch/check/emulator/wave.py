"""The state of one wave of 64 lanes."""

from collections import deque
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from .memory import Memory

Array = NDArray[Any]
# Brings a load's data to where it belongs. None for an operation that only takes a place in the queue.
Arrival = Callable[[], None] | None

LANES = 64
LANE_IDS = np.arange(LANES)
ALL_LANES = (1 << LANES) - 1
WORD = 0xFFFFFFFF
# Accumulation registers follow the vector registers in one array.
FIRST_AGPR = 256
# Special registers, by their numbers among the scalar ones.
VCC, M0, EXEC = 106, 124, 126
# A full counter stalls the wave until the oldest operation is done.
MAX_VMCNT, MAX_LGKMCNT = 63, 15
# What memory and registers hold before they are written: NaN in every float type.
POISON = 0xFF


class Fault(Exception):
    """The kernel did something that no correct one does."""


class Undecided(Exception):
    """The emulator cannot tell whether the kernel is right."""


class Unknown(Exception):
    """An opcode, operand or modifier that is not implemented."""


@lru_cache(maxsize=4096)
def lanes_of(bits: int) -> Array:
    return np.unpackbits(np.frombuffer(bits.to_bytes(8, "little"), np.uint8), bitorder="little").view(bool)


def bits_of(lanes: Array) -> int:
    return int.from_bytes(np.packbits(np.broadcast_to(lanes, LANES), bitorder="little").tobytes(), "little")


class Wave:
    def __init__(self, memory: "Memory", lds: "Memory", scratch: "Memory") -> None:
        self.memory = memory
        self.lds = lds
        self.scratch = scratch
        self.v = np.full((2 * FIRST_AGPR, LANES), WORD, np.uint32)
        self.s = [0] * 128
        self.scc = 0
        # An index into the program's instructions.
        self.pc = 0
        # Conversions to 8-bit floats saturate.
        self.saturating = False
        self.at_barrier = self.ended = False
        self.vector_queue: deque[Arrival] = deque()
        self.lds_queue: deque[Arrival] = deque()
        self.scalar_queue: deque[Arrival] = deque()

    @property
    def exec(self) -> int:
        return self.s[EXEC] | self.s[EXEC + 1] << 32

    @property
    def active(self) -> Array:
        return lanes_of(self.exec)

    def write(self, register: int, rows: Array, lanes: Array | None = None) -> None:
        """Sets consecutive vector registers, in the given lanes or else the active ones."""
        target = self.v[register : register + len(rows)]
        if lanes is None and self.exec == ALL_LANES:
            target[:] = rows
        else:
            np.copyto(target, rows, where=self.active if lanes is None else lanes)

    def issue_vector(self, arrival: Arrival) -> None:
        self.vector_queue.append(arrival)
        retire(self.vector_queue, MAX_VMCNT)

    def issue_lds(self, arrival: Arrival) -> None:
        self.lds_queue.append(arrival)
        retire(self.lds_queue, MAX_LGKMCNT)


def retire(queue: deque[Arrival], outstanding: int) -> None:
    while len(queue) > outstanding:
        if arrival := queue.popleft():
            arrival()


# What one decoded instruction does. It returns true if the wave must give way to the others.
Effect = Callable[[Wave], bool | None]
