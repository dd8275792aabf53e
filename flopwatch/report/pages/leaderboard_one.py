"""The leaderboard of one operation: each of its kernels and baselines."""

from collections.abc import Iterator

from ...core.text import duration
from ..views.bars import BarRow, bar_panel
from ..views.field import Contender, RankedOperation
from ..views.links import history_link
from ..views.speed import LEVEL_WITHIN, SpeedUnit, figure, share_of_peak
from .blocks import Block, Cell, Chart, Rows
from .shortfalls import FAULTS

MAX_BARS = 20


def winner(operation: RankedOperation, gpu: str) -> str:
    if not operation.timed:
        return f"The {gpu} has no ranking for {operation.title}."
    first, *others = operation.timed
    peak = share_of_peak(first.result, first.seconds, gpu)
    speed = operation.speed(first) + (f", {peak:.0%} of the peak" if peak else "")
    if not others:
        return f"On the {gpu}, only {_named(first)} was timed for {operation.title}: {speed}."
    text = f"On the {gpu}, the fastest at {operation.title} is {_named(first)}: {speed}."
    rival = next((each for each in others if each.kind != first.kind), others[0])
    share = operation.share(rival) or 0
    who = f"The best {rival.kind}, {rival.name}," if rival.kind != first.kind else f"The next, {rival.name},"
    return f"{text} {who} {'is level, at' if share >= 1 - LEVEL_WITHIN else 'has'} {share:.0%} of that speed."


def ranking(operation: RankedOperation, gpu: str, triton: str) -> Iterator[Block]:
    if operation.timed:
        yield _chart(operation, gpu, triton)
    columns = ["Contender", "Rank", "Measured", "Of the fastest", "Of the peak"]
    yield Rows(columns, [_row(operation, each, gpu, triton) for each in operation.contenders], MAX_BARS)


def _named(contender: Contender) -> str:
    return f"the {contender.kind} {contender.name}"


def _chart(operation: RankedOperation, gpu: str, triton: str) -> Chart:
    unit, rows = operation.unit, []
    for each in [*operation.timed[:MAX_BARS], *(each for each in operation.contenders if each.is_broken)]:
        value, is_baseline = unit.of(each.result, each.seconds), each.kind == "baseline"
        rows.append(
            BarRow(
                each.name + " (baseline)" * is_baseline,
                value,
                f"{figure(value)} ({operation.share(each):.0%})" if value else FAULTS[each.result.status],
                history_link(each.series, triton),
                each.reason or operation.speed(each),
                is_bad=each.is_broken,
                is_aside=is_baseline,
            )
        )
    key = [f"{unit}{', shorter is faster' * (unit is SpeedUnit.TIME)} (share of the fastest one's speed)."]
    peak = unit.peak(operation.timed[0].result, gpu)
    return Chart(
        *bar_panel(rows, "solid", "Measured", key, peak), f"The contenders at {operation.title}, fastest first."
    )


def _row(operation: RankedOperation, each: Contender, gpu: str, triton: str) -> list[Cell | str]:
    result, is_kernel = each.result, each.kind == "kernel"
    doubts = [*(f"marked {mark}" for mark in result.marks), *["not checked"] * (is_kernel and not result.checked)]
    remark = "; ".join([each.kind, *doubts] if each.seconds else [each.kind])
    who = Cell(each.name, history_link(each.series, triton), "bad" if each.is_broken else "plain", remark=remark)
    if not each.seconds:
        text = FAULTS[result.status] if each.is_broken else "not timed"
        return [who, "", Cell(text, tone="bad" if each.is_broken else "quiet", remark=each.reason or ""), "", ""]
    peak, time = share_of_peak(result, each.seconds, gpu), duration(each.seconds)
    speed = Cell(operation.speed(each), remark="" if operation.unit is SpeedUnit.TIME else time)
    return [who, str(operation.rank(each)), speed, f"{operation.share(each):.0%}", f"{peak:.0%}" if peak else ""]
