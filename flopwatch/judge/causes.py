"""What the machine code of two results says about a difference in speed. docs/verdicts.md lists the rules."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from ..code.instructions import Kind, count, matrix_flops, matrix_shape, opcodes, widths
from ..schema import Signals
from ..targets import TARGETS
from .side import Side

# A count is worth a mention when it grows by this factor for the same work.
NOTABLE = 1.1
# With this many warps on a processor, more hide no further latency.
ENOUGH_WARPS = 32


class Finding(NamedTuple):
    """Something that is worse in the new code, or just different."""

    subject: str
    before: str
    after: str
    advice: str = ""
    # Known to cost, so that an untimed change is suspect.
    costly: bool = False

    def __str__(self) -> str:
        return f"{self.subject} went from {self.before} to {self.after}. {self.advice}".strip()

    def undone(self) -> "Finding":
        return Finding(self.subject, self.after, self.before)


class Growth(NamedTuple):
    """A count in the hot loop, and how far it must grow to be costly: by this factor, and by this many a trip."""

    subject: str
    factor: float
    extra: int
    advice: str


SPILLS = Growth(
    "Spill loads and stores", 1.2, 1, "The loop is short of registers: try a smaller tile, more warps or fewer stages."
)
FULL_WAITS = Growth("Full waits", 1.25, 1, "Each stalls until everything in flight has finished.")
DRAINS = {
    Kind.MATRIX_DRAIN: Growth(
        "Full waits for the matrix pipe (WARPGROUP.DEPBAR.LE gsb0, 0x0)",
        1.25,
        1,
        "Each drains the pipe, so matrix instructions no longer overlap.",
    ),
    Kind.MEMORY_DRAIN: Growth(
        "Full waits for global memory", 1.25, 1, "Each stalls until every load has landed, which undoes prefetching."
    ),
    # These are short, and their number moves with every change of schedule.
    Kind.SHARED_DRAIN: Growth(
        "Full waits for shared memory (lgkmcnt(0))", 1.5, 2, "Reads are issued too late to overlap with other work."
    ),
}
COPIES = Growth("Copies between register files", 1.5, 8, "Values no longer stay in the registers where they are used.")
INSTRUCTIONS = Growth("Instructions", 1.5, 16, "The diff of the hot loop shows which.")
BARRIERS = Growth("Barriers", 2, 4, "Every warp waits at each for the slowest.")


@dataclass(frozen=True)
class Code:
    signals: Signals
    # The hot loop, if there is one and its text was kept.
    lines: list[str]
    tuned: str | None
    processors: int

    @property
    def loaded_bytes(self) -> int:
        return sum(widths(self.lines, Kind.LOAD, Kind.ASYNC_COPY))


def findings(old: Side, new: Side) -> list[Finding]:
    """Most likely first."""
    before, after = _code(old), _code(new)
    if not (before and after):
        return []
    found = [finding for rule in RULES for finding in rule(before, after)]
    return sorted(found, key=lambda finding: not finding.costly)


def _code(side: Side) -> Code | None:
    result, target = side.result, TARGETS.get(side.result.target)
    processors = side.machine.processors or (target.processors if target else 1)
    if result.signals is None:
        return None
    return Code(result.signals, (side.loop or "").splitlines(), result.tuned, processors)


def _unrolling(old: Code, new: Code) -> float:
    """The work of a new trip against an old one, by all its warps: matrix work, or else bytes loaded."""
    warps = new.signals.warps / old.signals.warps if old.signals.warps and new.signals.warps else 1
    for before, after in (
        (matrix_flops(old.lines), matrix_flops(new.lines)),
        (old.signals.loop_matrix_ops, new.signals.loop_matrix_ops),
        (old.loaded_bytes, new.loaded_bytes),
    ):
        if before and after:
            return warps * after / before
    return 1


def _grown(rule: Growth, before: int | None, after: int | None, old: Code, new: Code) -> Iterator[Finding]:
    if before is None or after is None:
        return
    work = _unrolling(old, new)
    expected = before * work
    if after > expected * NOTABLE:
        # Counted in the longer trip, so that it does not matter which side was unrolled.
        costly = after >= expected * rule.factor and (after - expected) / min(work, 1) >= rule.extra
        # A smaller tile has the same overheads for less work, and often makes up for them in occupancy.
        costly &= after > before
        scale = "" if work == 1 else f" A trip now does {work:.3g} times the work."
        yield Finding(f"{rule.subject} in the hot loop", str(before), str(after), rule.advice + scale, costly)


def _counted(rule: Growth, kind: Kind, old: Code, new: Code) -> Iterator[Finding]:
    if old.lines and new.lines:
        yield from _grown(rule, count(old.lines, kind), count(new.lines, kind), old, new)


def _matrix_instructions(old: Code, new: Code) -> Iterator[Finding]:
    if old.signals.loop_matrix_ops and new.signals.loop_matrix_ops == 0:
        advice = "The product no longer runs on the matrix units: check the operands' types and the tile's shape."
        yield Finding("Matrix instructions in the hot loop", str(old.signals.loop_matrix_ops), "0", advice, True)
    before, after = (max(opcodes(code.lines, Kind.MATRIX), key=_rate, default=None) for code in (old, new))
    if before and after and _rate(after) < _rate(before):
        yield Finding("The matrix instruction", before, after, "It does less work in a cycle.", True)


def _rate(name: str) -> int:
    """Ranks one target's matrix instructions by work per cycle. Cycles grow with N alone."""
    rows, _, depth, *blocks = matrix_shape(name)
    return rows * depth * max(blocks, default=1)


def _spills(old: Code, new: Code) -> Iterator[Finding]:
    # A loop that was unrolled away held no spills, if the whole kernel had none.
    before = old.signals.loop_spill_ops if old.signals.spills else old.signals.loop_spill_ops or 0
    yield from _grown(SPILLS, before, new.signals.loop_spill_ops, old, new)


def _full_waits(old: Code, new: Code) -> Iterator[Finding]:
    if old.lines and new.lines:
        for kind, rule in DRAINS.items():
            yield from _counted(rule, kind, old, new)
    else:
        yield from _grown(FULL_WAITS, old.signals.loop_full_waits, new.signals.loop_full_waits, old, new)


def _async_copies(old: Code, new: Code) -> Iterator[Finding]:
    before = count(old.lines, Kind.ASYNC_COPY)
    if before and count(new.lines, Kind.LOAD) and not count(new.lines, Kind.ASYNC_COPY):
        advice = "Loads now pass through registers: check num_stages and the alignment of pointers and strides."
        yield Finding("Asynchronous copies to shared memory in the hot loop", str(before), "0", advice, True)


def _load_widths(old: Code, new: Code) -> Iterator[Finding]:
    before, after = old.signals.load_bytes, new.signals.load_bytes
    if before and after and before > after * NOTABLE:
        advice = "Loads are narrower: check alignment, contiguity, masks and the elements per thread."
        yield Finding("Bytes per global load", f"{before:.3g}", f"{after:.3g}", advice, before >= after * 1.5)
    before, after = (fmean(widths(code.lines, Kind.SHARED_READ) or [0]) for code in (old, new))
    if after and before > after * NOTABLE:
        # Transposing reads are 8 bytes wide, and no slower for it.
        costly = before >= after * 2 and after < 8
        advice = "Reads are narrower: check the shared layout and which operand is transposed."
        yield Finding("Bytes per read of shared memory", f"{before:.3g}", f"{after:.3g}", advice, costly)


def _occupancy(old: Code, new: Code) -> Iterator[Finding]:
    before, after = _resident_warps(old), _resident_warps(new)
    if not (before and after and after < before and new.signals.occupancy != old.signals.occupancy):
        return
    a, b = old.signals, new.signals
    advice = (
        f"Fewer warps are left to hide latency: it takes {b.registers} registers ({a.registers} before) "
        f"and {b.shared_bytes:,} bytes of shared memory ({a.shared_bytes:,} before)."
    )
    # With another number of warps it is another design, and may well need fewer.
    costly = a.warps == b.warps and after < ENOUGH_WARPS and after <= 0.75 * before
    yield Finding("Occupancy, in warps per processor,", str(before), str(after), advice, costly)


def _resident_warps(code: Code) -> int | None:
    """Occupancy, as far as the grid is large enough to use it."""
    signals = code.signals
    if signals.occupancy and signals.warps and signals.workgroups:
        return min(signals.occupancy, signals.warps * -(-signals.workgroups // code.processors))
    return signals.occupancy


def _traffic(old: Code, new: Code) -> Iterator[Finding]:
    if not all(code.loaded_bytes and matrix_flops(code.lines) for code in (old, new)):
        return
    if any(len(widths(code.lines, Kind.ASYNC_COPY)) < count(code.lines, Kind.ASYNC_COPY) for code in (old, new)):
        return
    lanes = 64 if new.lines[0].islower() else 32
    before, after = (matrix_flops(code.lines) / code.loaded_bytes / lanes for code in (old, new))
    if before > after * NOTABLE:
        advice = "What is loaded is reused less: check the tile's size."
        yield Finding("Matrix operations per byte loaded", f"{before:.3g}", f"{after:.3g}", advice, before >= after * 2)


def _overhead(old: Code, new: Code) -> Iterator[Finding]:
    yield from _counted(COPIES, Kind.COPY, old, new)
    yield from _grown(INSTRUCTIONS, old.signals.loop_instructions, new.signals.loop_instructions, old, new)
    yield from _counted(BARRIERS, Kind.BARRIER, old, new)


def _spills_elsewhere(old: Code, new: Code) -> Iterator[Finding]:
    if new.signals.spills > old.signals.spills and not new.signals.loop_spill_ops:
        advice = "None is in the hot loop, so they should cost little."
        yield Finding("Spilled registers", str(old.signals.spills), str(new.signals.spills), advice)


def _launch(old: Code, new: Code) -> Iterator[Finding]:
    for subject, before, after in (
        ("The autotuner's choice", old.tuned, new.tuned),
        ("Warps per workgroup", old.signals.warps, new.signals.warps),
        ("Workgroups in the launch", old.signals.workgroups, new.signals.workgroups),
        ("Bytes of shared memory", old.signals.shared_bytes, new.signals.shared_bytes),
    ):
        if before is not None and after is not None and before != after:
            yield Finding(subject, str(before), str(after))


# By how much each tends to cost.
RULES: tuple[Callable[[Code, Code], Iterator[Finding]], ...] = (
    _matrix_instructions,
    _spills,
    _full_waits,
    _async_copies,
    _load_widths,
    _occupancy,
    _traffic,
    _overhead,
    _launch,
    _spills_elsewhere,
)
