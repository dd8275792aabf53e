"""Where two builds of a case part: in the compiler, and in the hot loop."""

import difflib
from collections import Counter

from ..build.code.identity import STAGES
from ..core.schema import Result
from ..targets.instructions import opcode

STAGE_DECIDES = {
    "ttir": "the kernel as the front end reads it",
    "glir": "the kernel as the front end reads it",
    "ttgir": "layouts and pipelining",
    "llir": "the lowering to LLVM and its optimiser",
    "amdgcn": "LLVM's scheduling and register allocation",
    "ptx": "LLVM's PTX back end",
    "hsaco": "the assembler and linker",
    "cubin": "ptxas",
}
CONTEXT_LINES = 2
# Matching every line of a loop longer than this takes seconds, so its commonest lines are not used as anchors.
EXACT_DIFF_LINES = 1500


def first_stage(old: Result, new: Result) -> str | None:
    """The first compiler stage whose output differs."""
    shared = (stage for stage in STAGES if stage in old.stages and stage in new.stages)
    return next((stage for stage in shared if old.stages[stage] != new.stages[stage]), None)


def loop_diff(old: str, new: str) -> str:
    """A unified diff of two normalised loops, without file names. Empty if they are equal."""
    before, after = old.splitlines(), new.splitlines()
    matcher = difflib.SequenceMatcher(None, before, after, autojunk=len(after) > EXACT_DIFF_LINES)
    lines = []
    for group in matcher.get_grouped_opcodes(CONTEXT_LINES):
        (_, a, _, b, _), (_, _, a_end, _, b_end) = group[0], group[-1]
        lines.append(f"@@ -{a + 1},{a_end - a} +{b + 1},{b_end - b} @@")
        for tag, start, end, new_start, new_end in group:
            lines += [(" " if tag == "equal" else "-") + line for line in before[start:end]]
            lines += ["+" + line for line in after[new_start:new_end] if tag != "equal"]
    return "\n".join(lines)


def opcode_changes(old: str, new: str) -> list[tuple[str, int, int]]:
    """Each opcode whose count differs, with both counts, largest difference first. Rescheduling changes none."""
    before, after = (Counter(opcode(line) for line in loop.splitlines() if line.strip()) for loop in (old, new))
    changed = [(name, before[name], after[name]) for name in before | after if before[name] != after[name]]
    return sorted(changed, key=lambda row: (-abs(row[1] - row[2]), row[0]))
