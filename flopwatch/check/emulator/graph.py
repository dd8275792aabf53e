"""The program's control flow: its blocks, where each branch's paths meet again, and where every lane is active."""

import random
import re
from functools import cache, cached_property, reduce
from itertools import pairwise
from operator import and_

from .dataflow import REGISTERS, Flow, numbers_in
from .operands import CALL, FAR_JUMP, registers
from .program import Program
from .scalar import LOGIC
from .waves import EXEC, VECTOR_REGISTERS

# An unknown mask is this many random bits, so that logic on masks gives all ones only if it always would.
SYMBOL_BITS = 4096
ONES = (1 << SYMBOL_BITS) - 1
MAX_PASSES = 12
_MASK_LOGIC = re.compile(rf"s_({'|'.join(LOGIC)}|mov)(_saveexec)?_b(32|64)")
_ENDS_BLOCK = ("s_branch", "s_cbranch", "s_setpc", "s_swappc", "s_endpgm")

# What each scalar register, and each lane that one was spilled to, holds.
Masks = dict[object, int]


class ControlFlow:
    """A block is known by its first instruction. The length of the program stands for its end."""

    def __init__(self, program: Program, flows: list[Flow]) -> None:
        self.program, self.flows, self.end = program, flows, len(program.lines)
        ends = [pc for pc, line in enumerate(program.lines) if line.startswith(_ENDS_BLOCK)]
        leaving = {pc: self._targets(pc, ends) for pc in ends}
        starts = {
            0,
            program.entry,
            self.end,
            *(pc + 1 for pc in ends),
            *(to for each in leaving.values() for to in each),
        }
        self.blocks = {start: range(start, stop) for start, stop in pairwise(sorted(starts))}
        self.after = {start: leaving.get(block[-1], [block.stop]) for start, block in self.blocks.items()}

    @cached_property
    def meeting_points(self) -> dict[int, int | None]:
        """For each block, the first that every path from it passes through. None if some path never ends."""
        bit = {start: 1 << number for number, start in enumerate([*self.blocks, self.end])}
        passed, changed = dict.fromkeys(self.blocks, -1) | {self.end: bit[self.end]}, True
        while changed:
            before = dict(passed)
            for start in reversed(self.blocks):
                passed[start] = bit[start] | reduce(and_, (passed[to] for to in self.after[start]), -1)
            changed = passed != before
        owners = {bits: start for start, bits in passed.items() if bits > 0}
        return {start: owners.get(passed[start] & ~bit[start]) for start in self.blocks}

    def governed_by(self, start: int) -> set[int]:
        """The blocks that run or not as this one's branch decides."""
        found, pending = set(), list(self.after[start])
        while pending:
            if (block := pending.pop()) not in found and block not in (self.meeting_points[start], self.end):
                found.add(block)
                pending += self.after[block]
        return found

    @cached_property
    def all_active(self) -> list[bool]:
        """For each instruction and the end, whether every lane is sure to be active as it starts."""
        before: dict[int, list[int]] = {start: [] for start in [*self.blocks, self.end]}
        for start, targets in self.after.items():
            for target in targets:
                before[target].append(start)
        found, leaving = [False] * (self.end + 1), dict[int, Masks]()
        for _ in range(MAX_PASSES):
            last_pass = dict(leaving)
            for start, block in self.blocks.items():
                arriving = [leaving[source] for source in before[start] if source in leaving]
                arriving += [{EXEC: ONES, EXEC + 1: ONES}] * (start == self.program.entry)
                if arriving:
                    masks = leaving[start] = _joined(arriving, start)
                    for pc in block:
                        found[pc] = masks[EXEC] == masks[EXEC + 1] == ONES
                        if self.flows[pc].writes >> VECTOR_REGISTERS or "writelane" in self.program.lines[pc]:
                            self._follow(pc, masks)
            if leaving == last_pass:
                return found
        return [False] * (self.end + 1)

    def _follow(self, pc: int, masks: Masks) -> None:
        opcode, *operands = self.program.lines[pc].replace(",", "").split()

        def value(text: str, half: int) -> int:
            found = registers(text)
            unknown = {"-1": ONES, "0": 0}.get(text, _symbol(pc, text, half))
            return masks.get(found[1] + half, unknown) if found and found[0] == "s" else unknown

        written = numbers_in((self.flows[pc].writes & REGISTERS) >> VECTOR_REGISTERS)
        results: Masks = {number: _symbol(pc, number) for number in written}
        if (logic := _MASK_LOGIC.fullmatch(opcode)) and (target := registers(operands[0])):
            for half in range(target[2]):
                sources = [value(text, half) for text in [*operands[1:], *["exec"] * bool(logic[2])]]
                result = LOGIC[logic[1]](*sources) & ONES if logic[1] in LOGIC else sources[0]
                results |= (
                    {target[1] + half: sources[1], EXEC + half: result} if logic[2] else {target[1] + half: result}
                )
        elif opcode == "v_writelane_b32":
            results[operands[0], operands[2]] = value(operands[1], 0)
        elif opcode == "v_readlane_b32" and (spilled := masks.get((operands[1], operands[2]))) is not None:
            results[written[0]] = spilled
        masks |= results

    def _targets(self, pc: int, ends: list[int]) -> list[int]:
        lines, labels = self.program.lines, self.program.labels
        opcode, _, operand = lines[pc].partition(" ")
        if opcode.startswith(("s_branch", "s_cbranch")):
            return [labels.get(operand, self.end), *[pc + 1] * (opcode != "s_branch")]
        if opcode == "s_swappc_b64":
            calls = (CALL.fullmatch(line.rpartition(", ")[2]) for line in lines if "@rel32" in line)
            return sorted({labels[call[1]] for call in calls if call and call[1] in labels})
        if opcode == "s_setpc_b64":
            far = FAR_JUMP.search(" ".join(lines[max(pc - 4, 0) : pc]))
            return [labels[far[1]]] if far else [call + 1 for call in ends if lines[call].startswith("s_swappc")]
        return [self.end]


def _joined(arriving: list[Masks], start: int) -> Masks:
    first, *others = arriving
    return {
        name: value if all(other.get(name) == value for other in others) else _symbol("joined", start, name)
        for name, value in first.items()
    }


@cache
def _symbol(*origin: object) -> int:
    return random.Random(str(origin)).getrandbits(SYMBOL_BITS)
