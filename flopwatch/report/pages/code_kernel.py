"""One kernel's code under one Triton or two: its stalls by reason, their causes, and its hot loops."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...compare.loop_changes import lines_behind_cause
from ...compare.verdict import Verdict
from ...core.metrics import kept_in
from ...core.schema import BASE_CONFIG
from ...core.text import short
from ...history import History
from ...store.side import Side
from ...targets import TARGETS
from ..commands import selecting
from ..views.cards import card_name
from ..views.code import OUTSIDE, Breakdown, Counted, breakdown, breakdown_chart, counted_by_profiler, listing_of
from ..views.effects import CaseMove, Effect
from ..views.links import history_link, link
from .blocks import Answer, Block, Bullets, Cell, Chart, Command, Fold, Heading, Links, Paragraph, Rows
from .compare_case import TONES
from .listings import listing_blocks
from .loops import diff_excerpt, loop_blocks

AXES = {
    "predicted": "Predicted cycles a trip",
    "measured": "Measured share of the warps' time (%)",
    "counted": "Instructions, counted in the code",
}


@dataclass(frozen=True)
class _Kernel:
    move: CaseMove
    # One or two of each, the old first.
    commits: Sequence[str]
    sides: Sequence[Side]
    profiles: Sequence[Counted | None]
    parts: Breakdown | None

    @property
    def titles(self) -> list[str]:
        return list(map(short, self.commits))

    @property
    def has_loop(self) -> bool:
        return not all(side.result.body for side in self.sides)


def kernel_blocks(history: History, move: CaseMove, commits: Sequence[str], is_worst: bool) -> Iterator[Block]:
    assert move.judgement is not None
    named = zip(commits, (move.judgement.old, move.judgement.new), strict=True)
    sides = {commit: side for commit, side in named if side}
    profiles = [counted_by_profiler(history, side) for side in sides.values()]
    kernel = _Kernel(move, list(sides), list(sides.values()), profiles, breakdown(list(sides.values()), profiles))
    yield _answer(kernel, card_name(history, *move.pair.place))
    if kernel.parts and kernel.parts.reasons:
        axis = AXES[kernel.parts.basis]
        yield Chart(*breakdown_chart(kernel.parts, kernel.titles, axis, "#loop"), f"{axis}, by reason and Triton.")
    if caption := " ".join(_caption(kernel, is_worst)):
        yield Paragraph(caption, "quiet")
    yield Bullets(move.causes)
    series, (old, new) = move.pair.point.series, commits
    links = [Cell("Its history", history_link(series, new)), Cell("The map of all cases", "#map")]
    yield Links(
        links + [Cell("Compare these Tritons on all cases", link("compare", {"old": old, "new": new}))] * (old != new)
    )
    yield from _loops(kernel)
    yield from _figures(kernel)


def _answer(kernel: _Kernel, card: str) -> Answer:
    move, result = kernel.move, kernel.sides[-1].result
    name = result.case + f" with {result.config}" * (result.config != BASE_CONFIG) + f" on {card}"
    between = f"from Triton {' to '.join(kernel.titles)}"
    if result.status != "ok":
        fate = {"wrong": "gives wrong results", "failed": "fails"}.get(result.status, "is not supported")
        return Answer(f"{name} {fate} under Triton {kernel.titles[-1]}. {_largest(kernel)}".strip(), "bad")
    if len(kernel.sides) == 1:
        return Answer(f"This is {name} under Triton {kernel.titles[0]}. {_largest(kernel)}".strip())
    if move.verdict == Verdict.IDENTICAL:
        return Answer(
            f"{name} has the same code under Triton {' and '.join(kernel.titles)}. {_largest(kernel)}".strip()
        )
    if move.effect is Effect.MENDED:
        change = f"is mended {between}"
    elif move.measured is not None:
        change = (
            f"{'loses' if move.measured < 0 else 'gains'} {abs(move.measured):.1%} in measured throughput {between}"
        )
        change += f" ({move.verdict})" * (move.effect not in TONES)
    elif move.predicted is not None:
        change = f"is predicted to {'lose' if move.predicted < 0 else 'gain'} {abs(move.predicted):.1%} {between}"
        change += ", which is within the model's error" * (not _is_beyond_error(move))
    else:
        change = f"changes {between}, by how much is not known"
    return Answer(
        f"{name} {change}. {_most_moved(kernel) or _largest(kernel)}".strip(), TONES.get(move.effect, "plain")
    )


def _is_beyond_error(move: CaseMove) -> bool:
    predicted = move.judgement and move.judgement.predicted
    return bool(predicted and (predicted.is_gain or predicted.is_loss))


def _unit(kernel: _Kernel) -> str:
    assert kernel.parts is not None
    return {
        "predicted": " cycles a trip (predicted)",
        "measured": "% of the warps' time (measured)",
    }[kernel.parts.basis]


def _most_moved(kernel: _Kernel) -> str:
    is_gain, parts = (kernel.move.size or 0) > 0, kernel.parts
    # More instructions of a class need not be where the time went, so those are left to the verdict's causes.
    if parts and parts.basis == "counted":
        return " ".join(kernel.move.causes[:1])
    if not (parts and (reason := parts.most_moved(-1 if is_gain else 1))):
        return ""
    before, after = (f"{side.get(reason, 0):,.0f}" for side in parts.parts)
    place, percent = reason if reason == OUTSIDE else f"in {reason}", "%" * (parts.basis == "measured")
    return f"The largest {'fall' if is_gain else 'rise'} is {place}, from {before}{percent} to {after}{_unit(kernel)}."


def _largest(kernel: _Kernel) -> str:
    parts = kernel.parts
    stalls = {reason: size for reason, size in parts.parts[-1].items() if reason != OUTSIDE} if parts else {}
    if not (parts and stalls):
        return ""
    if parts.basis == "counted":
        return "No stalls were predicted or measured for it."
    reason = max(stalls, key=stalls.__getitem__)
    predicted = kernel.sides[-1].result.predicted if parts.basis == "predicted" else None
    busy = predicted and predicted.mfma_efficiency
    opening = f"Its matrix pipes are predicted to be busy {busy:.0%} of the time. " if busy else ""
    return f"{opening}Its largest stall is {reason}, with {stalls[reason]:,.0f}{_unit(kernel)}."


def _caption(kernel: _Kernel, is_worst: bool) -> Iterator[str]:
    if is_worst:
        yield "Of this card's cases, this one's code fared worst between the two latest Tritons."
    if not (parts := kernel.parts):
        return
    if parts.basis == "predicted":
        yield "The stalls come from the cycle model, and were not measured."
        place = "hot loop" if kernel.has_loop else "kernel"
        yield f"A trip is one pass through the {place}, and the rest of the call is shared out among the trips."
        if parts.is_rescaled:
            yield "A new trip does other work than an old one, so its cycles are given for the work of an old one."
    elif parts.basis == "measured":
        runners = " and ".join(sorted({each.runner for each in kernel.profiles if each}))
        yield f"Nsight Compute measured this very code on {runners}."
    else:
        yield "No stalls were predicted or measured for this code, so the chart counts its instructions by class."
    for title, figures in zip(kernel.titles, parts.parts, strict=True):
        if not figures:
            yield f"There are no such figures to compare for {title}."


def _loops(kernel: _Kernel) -> Iterator[Block]:
    yield Heading("The hot loop" if kernel.has_loop else "The whole kernel, which has no loop", "loop")
    points = [point for point in kernel.move.pair if point][-len(kernel.sides) :]
    listings = list(filter(None, map(listing_of, kernel.sides, (point.file for point in points))))
    has_source = len(listings) == len(kernel.sides)
    yield from listing_blocks(kernel.titles, listings) if has_source else loop_blocks(kernel.titles, kernel.sides)
    if kernel.move.judgement and (lines := lines_behind_cause(kernel.move.judgement)):
        yield Fold("Only what changed", [diff_excerpt(f"From {' to '.join(kernel.titles)}", lines)])
    if not has_source:
        yield from _command(kernel)


def _command(kernel: _Kernel) -> Iterator[Block]:
    side = kernel.sides[-1]
    words = ["flopwatch", "profile", *selecting(side.result), *(["--suite", side.suite] if side.suite else [])]
    words += [word for commit in kernel.commits for word in ("--triton", commit)]
    if (target := TARGETS.get(side.result.target)) and target.timing:
        yield Paragraph(
            "These results keep no source lines for this code. This command, which needs no GPU, "
            "shows each instruction with its source line and its predicted cycles:"
        )
        yield Command(shlex.join([*words, "--listing"]))
    else:
        yield Paragraph(
            f"flopwatch reads no source lines from code for {side.result.target}. "
            "On a machine with this GPU, this command measures the stalls and stores them for this page:"
        )
        yield Command(shlex.join(words))


def _figures(kernel: _Kernel) -> Iterator[Block]:
    rows: list[list[Cell | str]] = []
    for metric in kept_in("profiles"):
        values = [each.profile.metrics.get(metric.name) if each else None for each in kernel.profiles]
        rows.append([f"{metric.title}, measured", *("" if value is None else metric.format(value) for value in values)])
    predictions = [side.result.predicted for side in kernel.sides]
    rows.append(["Predicted cycles a trip", *(f"{each.cycles_per_trip:,.0f}" if each else "" for each in predictions)])
    for metric in kept_in("predicted", "signals", "metrics"):
        values = [metric.of(side.result) for side in kernel.sides]
        rows.append([metric.title, *("" if value is None else metric.format(value) for value in values)])
    rows.append(["Autotune configuration", *(side.result.tuned or "" for side in kernel.sides)])
    if rows := [row for row in rows if any(row[1:])]:
        table = Rows(["", *kernel.titles], rows, len(rows))
        yield table if any(kernel.profiles) else Fold("Registers, spills and other figures", [table])
    counters = [each.profile.counters if each else {} for each in kernel.profiles]
    if names := sorted({name for each in counters for name in each}):
        rows = [[name, *(f"{each[name]:,.10g}" if name in each else "" for each in counters)] for name in names]
        yield Fold("The profiler's counters, for one launch", [Rows(["Counter", *kernel.titles], rows, len(rows))])
