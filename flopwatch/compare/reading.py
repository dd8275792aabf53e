"""One side's machine code, as the rules of cause see it."""

from dataclasses import dataclass, replace
from functools import cached_property

from ..core.schema import Signals
from ..store.side import Side
from ..targets import TARGETS
from ..targets.instructions import Kind
from ..targets.target import Target


@dataclass(frozen=True)
class Reading:
    signals: Signals
    # The hot loop, or all of a kernel that has none, if its text was kept.
    lines: list[str]
    target: Target
    # The size of the call's inputs and outputs.
    tensor_bytes: int | None = None

    @property
    def has_no_loop(self) -> bool:
        """False for a record from before such kernels had counts."""
        return self.signals.body_instructions is not None

    @property
    def place(self) -> str:
        return "the kernel" if self.has_no_loop else "the hot loop"

    @property
    def instructions(self) -> int | None:
        return self.signals.body_instructions if self.has_no_loop else self.signals.loop_instructions

    @property
    def spill_ops(self) -> int | None:
        return self.signals.body_spill_ops if self.has_no_loop else self.signals.loop_spill_ops

    @property
    def full_waits(self) -> int | None:
        return self.signals.body_full_waits if self.has_no_loop else self.signals.loop_full_waits

    @property
    def matrix_ops(self) -> int | None:
        return self.count(Kind.MATRIX) if self.has_no_loop and self.lines else self.signals.loop_matrix_ops

    @property
    def bytes_per_warp(self) -> float | None:
        warps = (self.signals.warps or 0) * (self.signals.workgroups or 0)
        return self.tensor_bytes / warps if self.tensor_bytes and warps else None

    def count(self, kind: Kind) -> int:
        return self.target.instructions.count(self.lines, kind)

    def widths(self, *kinds: Kind) -> list[int]:
        return self.target.instructions.widths(self.lines, *kinds)

    @cached_property
    def loaded_bytes(self) -> int:
        return sum(self.widths(Kind.LOAD, Kind.ASYNC_COPY))

    @cached_property
    def matrix_flops(self) -> int:
        return self.target.instructions.matrix_flops(self.lines)

    @property
    def fastest_matrix_instruction(self) -> tuple[int, str] | None:
        """With its work per cycle, which ranks it among one target's. Cycles grow with N alone."""
        instructions = self.target.instructions
        shapes = {name: instructions.matrix_shape(name) for name in instructions.opcodes(self.lines, Kind.MATRIX)}
        rates = ((rows * depth * max(blocks, default=1), name) for name, (rows, _, depth, *blocks) in shapes.items())
        return max(rates, default=None)


def reading_of(side: Side) -> Reading | None:
    result, target = side.result, TARGETS.get(side.result.target)
    if result.signals is None or target is None:
        return None
    card = replace(target, processors=side.machine.processors or target.processors)
    return Reading(result.signals, (side.loop or side.body or "").splitlines(), card, result.tensor_bytes)
