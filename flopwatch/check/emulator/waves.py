"""The state of a batch of workgroups. Waves that are at the same instruction run it together, as rows of one array."""

from collections.abc import Callable
from enum import IntEnum
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from .memory import Memory, Partitioned
    from .races import RaceDetector

Array: TypeAlias = NDArray[Any]
Index: TypeAlias = slice | Array

LANES = 64
LANE_IDS = np.arange(LANES)
WORD = 0xFFFFFFFF
EVERY = slice(None)
# Accumulation registers follow the vector registers in one array.
FIRST_AGPR, VECTOR_REGISTERS = 256, 512
# Special registers, by their numbers among the scalar ones. SCC has none, and is kept after them.
VCC, M0, EXEC, SCC = 106, 124, 126, 128
# What memory and registers hold before they are written: NaN in every float type.
POISON = 0xFF


class Queue(IntEnum):
    """What an access waits in until it is done."""

    VECTOR = 0
    LDS = 1
    SCALAR = 2


# A full counter stalls the wave until the oldest operation is done.
QUEUE_LENGTHS = {Queue.VECTOR: 63, Queue.LDS: 15}


class State(IntEnum):
    READY = 0
    # It has polled a value that another wave must change, so the others go first.
    YIELDED = 1
    AT_BARRIER = 2
    ENDED = 3


class Fault(Exception):
    """The kernel did something that no correct one does. `row` says which of the running waves did."""

    def __init__(self, message: str, row: int | None = 0) -> None:
        super().__init__(message)
        self.row = row


class Undecided(Exception):
    """The emulator cannot tell whether the kernel is right."""


class Unknown(Exception):
    """An opcode, operand or modifier that is not implemented."""


def lanes_of(masks: Array) -> Array:
    """A row of 64 booleans for each mask."""
    return np.unpackbits(masks.astype(np.uint64).view(np.uint8), bitorder="little").view(bool).reshape(-1, LANES)


def masks_of(lanes: Array) -> Array:
    return np.packbits(np.broadcast_to(lanes, (len(lanes), LANES)), bitorder="little").view(np.uint64)


class Waves:
    """Wave w of the batch's workgroup g is number w * len(groups) + g. Methods act on the waves that are selected."""

    memory: "Memory"
    lds: "Partitioned"
    scratch: "Partitioned"
    races: "RaceDetector | None" = None

    def __init__(self, groups: Array, per_group: int, used_registers: list[int]) -> None:
        self.groups, self.per_group = groups, per_group
        self.total = total = len(groups) * per_group
        self.v = np.empty((VECTOR_REGISTERS, total, LANES), np.uint32)
        self.v[used_registers] = WORD
        self.s = np.zeros((SCC + 1, total), np.uint32)
        # Indices into the program's instructions: of each wave, and the one that the selected ones are running.
        self.pcs, self.pc = np.zeros(total, np.int64), 0
        self.states = np.zeros(total, np.int8)
        self.has_polled = np.zeros(total, bool)
        # Conversions to 8-bit floats saturate.
        self.saturating = np.zeros((total, 1), bool)
        # Each access takes the next ticket of its queue. A register holds a load's data once its ticket is retired.
        self.issued, self.retired = np.zeros((2, len(Queue), total), np.int32)
        self.tickets = np.empty((VECTOR_REGISTERS + SCC, len(Queue), total), np.int32)
        self.tickets[used_registers] = self.tickets[VECTOR_REGISTERS:] = 0
        self.select(np.arange(total))

    def select(self, numbers: Array) -> None:
        self.numbers, self.count = numbers, len(numbers)
        is_run = numbers[-1] - numbers[0] == self.count - 1
        self.rows: Index = slice(int(numbers[0]), int(numbers[-1]) + 1) if is_run else numbers
        self._note_exec()

    @property
    def places(self) -> Array:
        """Where in the batch each wave's workgroup is."""
        return self.numbers % len(self.groups)

    @property
    def lanes(self) -> Array:
        """Which lanes are active. `active` is the same, or None if all are."""
        return np.ones((self.count, LANES), bool) if self.active is None else self.active

    def scalars(self, first: int, count: int) -> Array:
        """One or two consecutive scalar registers, as one unsigned number for each wave."""
        low = self.s[first, self.rows].astype(np.uint64)
        return low if count == 1 else low | self.s[first + 1, self.rows].astype(np.uint64) << np.uint64(32)

    def set_scalars(self, first: int, count: int, values: Array) -> None:
        self.s[first, self.rows] = values
        if count == 2:
            self.s[first + 1, self.rows] = values >> 32
        if first in (EXEC, EXEC + 1):
            self._note_exec()

    def write(self, register: int, values: Array, lanes: Array | None = None) -> None:
        """Sets consecutive vector registers from [register, wave, lane], in the given lanes or else the active ones."""
        target, lanes = (slice(register, register + len(values)), self.rows), self.active if lanes is None else lanes
        self.v[target] = values if lanes is None else np.where(lanes, values, self.v[target])

    def issue(self, queue: Queue, filling: slice | None = None) -> None:
        """Counts an access. `filling` are the registers that it loads, the scalar ones numbered after the vector."""
        self.issued[queue, self.rows] += 1
        if filling:
            self.tickets[filling, queue, self.rows] = self.issued[queue, self.rows]

    def wait(self, queue: Queue, outstanding: int) -> None:
        self.retired[queue, self.rows] = np.maximum(
            self.retired[queue, self.rows], self.issued[queue, self.rows] - outstanding
        )

    def catch_up(self) -> None:
        """Retires what a full counter has made the waves wait for."""
        for queue, length in QUEUE_LENGTHS.items():
            self.wait(queue, length)

    def _note_exec(self) -> None:
        is_full = self.s[EXEC : EXEC + 2, self.rows].min() == WORD
        self.active = None if is_full else lanes_of(self.scalars(EXEC, 2))


# What one decoded instruction does. A jump gives the waves' next instruction; a stop gives their new state.
Effect = Callable[[Waves], Array | int | State | None]
