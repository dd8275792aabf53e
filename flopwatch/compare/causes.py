"""What the machine code of two results says about a difference in speed. docs/method/verdicts.md lists the rules."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import zip_longest
from statistics import fmean
from typing import NamedTuple

from ..core.schema import Result
from ..store.side import Side
from ..targets.instructions import Kind
from .predictions import has_comparable_code
from .reading import Reading, reading_of

# A count is worth a mention when it grows by this factor for the same work.
NOTABLE = 1.1
# With this many warps on a processor, more hide no further latency.
ENOUGH_WARPS = 32
# A kernel with no loop has its set-up among its counts, so they must grow by this many times a loop's margin.
BODY_MARGINS = 2
LOADS = (Kind.LOAD, Kind.ASYNC_COPY)


class Difference(NamedTuple):
    """Something that is worse in the new code, or just different."""

    subject: str
    before: str
    after: str
    advice: str = ""
    # Known to cost, so that an untimed change is suspect.
    costly: bool = False
    # The classes of the instructions in the hot loop that show it.
    kinds: tuple[Kind, ...] = ()

    def __str__(self) -> str:
        return f"{self.subject} went from {self.before} to {self.after}. {self.advice}".strip()

    def undone(self) -> "Difference":
        return Difference(self.subject, self.after, self.before, kinds=self.kinds)


class Growth(NamedTuple):
    """A count in the hot loop, and how far it must grow to be costly: by this factor, and by this many a trip."""

    subject: str
    factor: float
    extra: int
    advice: str
    # The least factor in a kernel with no loop.
    body_factor: float = 1.5


SPILLS = Growth(
    "Spill loads and stores", 1.2, 1, "It is short of registers: try a smaller tile, more warps or fewer stages."
)
ANY_DRAIN = Growth("Full waits", 1.25, 1, "Each stalls until everything in flight has finished.")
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
    # These are short, and their number moves with every change of schedule: from 9 to 5 in a layer norm that is
    # predicted to be no faster for it.
    Kind.SHARED_DRAIN: Growth(
        "Full waits for shared memory (lgkmcnt(0))", 1.5, 2, "Reads are issued too late to overlap with other work.", 3
    ),
}
COPIES = Growth("Copies between register files", 1.5, 8, "Values no longer stay in the registers where they are used.")
INSTRUCTIONS = Growth("Instructions", 1.5, 16, "The diff shows which.")
BARRIERS = Growth("Barriers", 2, 4, "Every warp waits at each for the slowest.")


def differences(old: Side, new: Side) -> list[Difference]:
    """Most likely first."""
    before, after = reading_of(old), reading_of(new)
    if not (before and after and has_comparable_code(old.result, new.result)):
        return []
    if before.has_no_loop != after.has_no_loop:
        # A whole kernel's text cannot be held against a trip's.
        before, after = replace(before, lines=[]), replace(after, lines=[])
    found = [difference for rule in RULES for difference in rule(before, after)]
    return sorted(found, key=lambda difference: not difference.costly)


def retuning(old: Result, new: Result) -> str | None:
    """Of several autotuned kernels, it names those that differ."""
    if not (old.tuned and new.tuned) or old.tuned == new.tuned:
        return None
    choices = zip_longest(old.tuned.split("; "), new.tuned.split("; "), fillvalue="none")
    before, after = map("; ".join, zip(*(pair for pair in choices if pair[0] != pair[1]), strict=True))
    return str(Difference("The autotuner's choice", before, after, "What else differs may follow from that."))


def _unrolling(old: Reading, new: Reading) -> float:
    """The work of a new trip against an old one, by all its warps: matrix work, or else bytes loaded.

    Without a loop it is a warp's share of the call's tensors. Less of that leaves the set-up as long as it was.
    """
    if new.has_no_loop:
        return max(new.bytes_per_warp / old.bytes_per_warp, 1) if old.bytes_per_warp and new.bytes_per_warp else 1
    warps = new.signals.warps / old.signals.warps if old.signals.warps and new.signals.warps else 1
    for before, after in (
        (old.matrix_flops, new.matrix_flops),
        (old.signals.loop_matrix_ops, new.signals.loop_matrix_ops),
        (old.loaded_bytes, new.loaded_bytes),
    ):
        if before and after:
            return warps * after / before
    return 1


def _grown(
    rule: Growth, before: int | None, after: int | None, old: Reading, new: Reading, *kinds: Kind
) -> Iterator[Difference]:
    if before is None or after is None or before == after:
        return
    work = _unrolling(old, new)
    expected = before * work
    if new.has_no_loop:
        rule = rule._replace(factor=max(rule.factor, rule.body_factor), extra=rule.extra * BODY_MARGINS)
    if after > expected * NOTABLE:
        # Counted in the longer trip, so that it does not matter which side was unrolled.
        costly = after >= expected * rule.factor and (after - expected) / min(work, 1) >= rule.extra
        # A smaller tile has the same overheads for less work, and often makes up for them in occupancy.
        costly &= after > before
        scale = "" if work == 1 else f" A {'warp' if new.has_no_loop else 'trip'} now does {work:.3g} times the work."
        yield Difference(f"{rule.subject} in {new.place}", str(before), str(after), rule.advice + scale, costly, kinds)


def _counted(rule: Growth, kind: Kind, old: Reading, new: Reading) -> Iterator[Difference]:
    if old.lines and new.lines:
        yield from _grown(rule, old.count(kind), new.count(kind), old, new, kind)


def _matrix_instructions(old: Reading, new: Reading) -> Iterator[Difference]:
    if old.matrix_ops and new.matrix_ops == 0:
        advice = "The product no longer runs on the matrix units: check the operands' types and the tile's shape."
        yield Difference(f"Matrix instructions in {new.place}", str(old.matrix_ops), "0", advice, True, (Kind.MATRIX,))
    before, after = old.fastest_matrix_instruction, new.fastest_matrix_instruction
    if before and after and after[0] < before[0]:
        yield Difference(
            "The matrix instruction", before[1], after[1], "It does less work in a cycle.", True, (Kind.MATRIX,)
        )


def _spills(old: Reading, new: Reading) -> Iterator[Difference]:
    # Whether it had a loop does not matter, if the whole kernel had no spills.
    before = old.spill_ops if old.has_no_loop == new.has_no_loop else None
    yield from _grown(SPILLS, before if old.signals.spills else before or 0, new.spill_ops, old, new, Kind.SPILL)


def _full_waits(old: Reading, new: Reading) -> Iterator[Difference]:
    if old.lines and new.lines:
        for kind, rule in DRAINS.items():
            yield from _counted(rule, kind, old, new)
    elif old.has_no_loop == new.has_no_loop:
        yield from _grown(ANY_DRAIN, old.full_waits, new.full_waits, old, new)


def _async_copies(old: Reading, new: Reading) -> Iterator[Difference]:
    before = old.count(Kind.ASYNC_COPY)
    if before and new.count(Kind.LOAD) and not new.count(Kind.ASYNC_COPY):
        advice = "Loads now pass through registers: check num_stages and the alignment of pointers and strides."
        yield Difference(f"Asynchronous copies to shared memory in {new.place}", str(before), "0", advice, True, LOADS)


def _load_widths(old: Reading, new: Reading) -> Iterator[Difference]:
    before, after = old.signals.load_bytes, new.signals.load_bytes
    if before and after and before > after * NOTABLE:
        advice = "Loads are narrower: check alignment, contiguity, masks and the elements per thread."
        yield Difference("Bytes per global load", f"{before:.3g}", f"{after:.3g}", advice, before >= after * 1.5, LOADS)
    before, after = (fmean(code.widths(Kind.SHARED_READ) or [0]) for code in (old, new))
    if after and before > after * NOTABLE:
        # Transposing reads are 8 bytes wide, and no slower for it.
        costly = before >= after * 2 and after < 8
        advice = "Reads are narrower: check the shared layout and which operand is transposed."
        yield Difference(
            "Bytes per read of shared memory", f"{before:.3g}", f"{after:.3g}", advice, costly, (Kind.SHARED_READ,)
        )


def _store_widths(old: Reading, new: Reading) -> Iterator[Difference]:
    before, after = old.signals.store_bytes, new.signals.store_bytes
    if before and after and before > after * NOTABLE and old.has_no_loop == new.has_no_loop:
        advice = "Stores are narrower: check alignment, contiguity, masks and the elements per thread."
        costly = before >= after * 1.5 and new.count(Kind.STORE) > old.count(Kind.STORE) * _unrolling(old, new)
        yield Difference("Bytes per global store", f"{before:.3g}", f"{after:.3g}", advice, costly, (Kind.STORE,))


def _occupancy(old: Reading, new: Reading) -> Iterator[Difference]:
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
    yield Difference("Occupancy, in warps per processor,", str(before), str(after), advice, costly)


def _resident_warps(code: Reading) -> int | None:
    """Occupancy, as far as the grid is large enough to use it."""
    signals = code.signals
    if signals.occupancy and signals.warps and signals.workgroups:
        return min(signals.occupancy, signals.warps * -(-signals.workgroups // code.target.processors))
    return signals.occupancy


def _traffic(old: Reading, new: Reading) -> Iterator[Difference]:
    if not all(code.loaded_bytes and code.matrix_flops for code in (old, new)):
        return
    if any(len(code.widths(Kind.ASYNC_COPY)) < code.count(Kind.ASYNC_COPY) for code in (old, new)):
        return
    before, after = (code.matrix_flops / code.loaded_bytes / code.target.warp_size for code in (old, new))
    if before > after * NOTABLE:
        advice = "What is loaded is reused less: check the tile's size."
        yield Difference(
            "Matrix operations per byte loaded", f"{before:.3g}", f"{after:.3g}", advice, before >= after * 2, LOADS
        )


def _overhead(old: Reading, new: Reading) -> Iterator[Difference]:
    yield from _counted(COPIES, Kind.COPY, old, new)
    if old.has_no_loop == new.has_no_loop:
        yield from _grown(INSTRUCTIONS, old.instructions, new.instructions, old, new)
    yield from _counted(BARRIERS, Kind.BARRIER, old, new)


def _spills_elsewhere(old: Reading, new: Reading) -> Iterator[Difference]:
    if new.signals.spills > old.signals.spills and not new.spill_ops:
        advice = "None is in the hot loop, so they should cost little."
        yield Difference("Spilled registers", str(old.signals.spills), str(new.signals.spills), advice)


def _launch(old: Reading, new: Reading) -> Iterator[Difference]:
    for subject, before, after in (
        ("Warps per workgroup", old.signals.warps, new.signals.warps),
        ("Workgroups in the launch", old.signals.workgroups, new.signals.workgroups),
        ("Bytes of shared memory", old.signals.shared_bytes, new.signals.shared_bytes),
    ):
        if before is not None and after is not None and before != after:
            yield Difference(subject, str(before), str(after))


# By how much each tends to cost.
RULES: tuple[Callable[[Reading, Reading], Iterator[Difference]], ...] = (
    _matrix_instructions,
    _spills,
    _full_waits,
    _async_copies,
    _load_widths,
    _store_widths,
    _occupancy,
    _traffic,
    _overhead,
    _launch,
    _spills_elsewhere,
)
