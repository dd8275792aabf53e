"""The classes of instruction, and what a target must say about its own. Instructions come normalised."""

import math
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping
from enum import Enum
from functools import lru_cache
from typing import ClassVar


class Kind(Enum):
    MATRIX = "matrix instructions"
    SPILL = "spill loads and stores"
    # From global memory into registers, or straight into shared memory.
    LOAD = "loads"
    ASYNC_COPY = "asynchronous copies"
    STORE = "stores and atomics"
    SHARED_READ = "reads of shared memory"
    SHARED_WRITE = "writes to shared memory"
    SHUFFLE = "shuffles"
    # Between the vector and accumulation registers. Scalar registers spill into the lanes of a vector register.
    COPY = "copies between register files"
    BARRIER = "barriers"
    # Waits for everything in flight, where a pipelined loop waits only for the oldest.
    MATRIX_DRAIN = "full waits for the matrix pipe"
    MEMORY_DRAIN = "full waits for global memory"
    SHARED_DRAIN = "full waits for shared memory"
    WAIT = "other waits and fences"
    # What a loop that only waits is made of.
    POLL = "polls"
    CONTROL = "branches and no-ops"
    VECTOR = "vector instructions"
    SCALAR = "scalar instructions"
    SYSTEM = "system instructions"
    PADDING = "instructions that never run"


FULL_WAITS = frozenset({Kind.MATRIX_DRAIN, Kind.MEMORY_DRAIN, Kind.SHARED_DRAIN})


class InstructionSet(ABC):
    """No pattern is a catch-all, so that an instruction of a new family is reported and not misread."""

    # An instruction has every class whose pattern matches its start.
    CLASSES: ClassVar[Mapping[Kind, str]]
    # Failing those, it has the first of these.
    OTHERWISE: ClassVar[Mapping[Kind, str]]

    # What a binary's arithmetic loses. These patterns are searched for in its whole assembly, as it was printed.
    # By float type: conversions to it and arithmetic in it, matrix instructions that take it, and atomic sums in it.
    ROUNDS_TO: ClassVar[Mapping[str, str]]
    MULTIPLIES: ClassVar[Mapping[str, str]]
    ADDS_ATOMICALLY: ClassVar[Mapping[str, str]]
    # Matrix instructions whose sums keep about 14 bits or fewer, and functions that are good to about 11.
    SHORT_SUMS: ClassVar[str | None] = None
    ROUGH_FUNCTIONS: ClassVar[str | None] = None

    @abstractmethod
    def width(self, name: str) -> int | None:
        """The bytes that one thread moves with this load. None for a copy engine's, which moves whole tiles."""

    @abstractmethod
    def matrix_shape(self, name: str) -> tuple[int, ...]:
        """M, N and K of a matrix instruction, then its number of blocks if it has several."""

    def warps_sharing(self, name: str) -> int:
        """How many warps do the work of one matrix instruction together."""
        return 1

    def kinds(self, text: str) -> frozenset[Kind]:
        """Empty if the instruction is unknown."""
        return _kinds(type(self), text)

    def unknown(self, lines: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted({opcode(line) for line in lines if not self.kinds(line)}))

    def count(self, lines: Iterable[str], *wanted: Kind) -> int:
        return self.opcodes(lines, *wanted).total()

    def opcodes(self, lines: Iterable[str], *wanted: Kind) -> Counter[str]:
        found = Counter[str]()
        # An unrolled loop repeats its lines, so each is classed once.
        for line, times in Counter(lines).items():
            if not self.kinds(line).isdisjoint(wanted):
                found[opcode(line)] += times
        return found

    def widths(self, lines: Iterable[str], *wanted: Kind) -> list[int]:
        return list(filter(None, map(self.width, self.opcodes(lines, *wanted).elements())))

    def matrix_flops(self, lines: Iterable[str]) -> int:
        """The floating-point operations of one warp in these lines' matrix instructions."""
        return sum(
            2 * math.prod(self.matrix_shape(name)) // self.warps_sharing(name) * times
            for name, times in self.opcodes(lines, Kind.MATRIX).items()
        )


def opcode(text: str) -> str:
    return text.split()[text.startswith("@")]


@lru_cache(maxsize=4096)
def _kinds(instructions: type[InstructionSet], text: str) -> frozenset[Kind]:
    def matching(patterns: Mapping[Kind, str]) -> list[Kind]:
        return [kind for kind, pattern in patterns.items() if re.match(rf"(@\S+ )?({pattern})", text)]

    found = matching(instructions.CLASSES) or matching(instructions.OTHERWISE)[:1]
    return frozenset([Kind.PADDING] if Kind.PADDING in found else found)
