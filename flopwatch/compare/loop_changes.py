"""What changed in the hot loop, without the lines that were only reordered."""

from itertools import groupby

from ..targets.instructions import Kind
from .causes import differences
from .diff import loop_diff, opcode_changes
from .reading import Reading, reading_of
from .verdict import Judgement, Verdict

# They show where in a trip the other lines stand.
LANDMARKS = frozenset({Kind.MATRIX, Kind.BARRIER})
OPCODES_SHOWN = 8


def class_changes(judgement: Judgement) -> list[tuple[str, int, int]]:
    """Each class of instruction whose count in a trip differs, with both counts."""
    if not (readings := _readings(judgement)):
        return []
    counts = ((kind.value, readings[0].count(kind), readings[1].count(kind)) for kind in Kind)
    return [row for row in counts if row[1] != row[2]]


def lines_behind_cause(judgement: Judgement) -> list[str]:
    """A diff of the instructions that the likeliest cause is about, or else of how often each opcode occurs."""
    if not (judgement.old and judgement.new and judgement.loops and (readings := _readings(judgement))):
        return []
    sides = (judgement.new, judgement.old) if judgement.verdict is Verdict.FASTER else (judgement.old, judgement.new)
    if kinds := next((difference.kinds for difference in differences(*sides) if difference.kinds), None):
        return loop_diff(*(_outline(reading, frozenset(kinds)) for reading in readings)).splitlines()
    changes = opcode_changes(*judgement.loops)[:OPCODES_SHOWN]
    return [f"{'-+'[after > before]}{name}  ({before} to {after})" for name, before, after in changes]


def _readings(judgement: Judgement) -> tuple[Reading, Reading] | None:
    old, new = (side and reading_of(side) for side in (judgement.old, judgement.new))
    return (old, new) if old and new and judgement.loops else None


def _outline(reading: Reading, kinds: frozenset[Kind]) -> str:
    """The lines of these classes between landmarks, with each run of equal ones as one line."""
    shown = []
    for line in reading.lines:
        own = reading.target.instructions.kinds(line)
        if own & kinds:
            shown.append(line)
        elif landmark := own & LANDMARKS:
            shown.append(f"[{min(kind.value for kind in landmark)}]")
    runs = ((line, len(list(run))) for line, run in groupby(shown))
    return "\n".join(line if count == 1 else f"{line}  ({count} times)" for line, count in runs)
