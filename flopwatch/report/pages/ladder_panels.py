"""A ladder's chart: a panel for each basis, side by side, each with its own title, mark and axis."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..views.bars import BarRow, BarStyle, bar_panel
from ..views.ladder import Basis, Ladder, Rung, gain_over
from ..views.links import history_link
from ..views.snapshot import RunnerCard
from ..views.speed import SpeedUnit, figure, predicted_share_of_peak, share_of_peak, unit_for
from .blocks import Beside, Block, Chart
from .ladder_cells import TIMES, cell_of, code_link, signed
from .shortfalls import FAULTS

# The table under the chart has the rest.
MAX_BARS = 20


class _Figure(NamedTuple):
    value: float | None
    text: str
    tick: float | None = None
    triangle: float | None = None


class _Panel(NamedTuple):
    title: str
    style: BarStyle
    # What the axis shows, and what the other marks are.
    axis: str
    key: list[str]
    # By series.
    figures: dict[str, _Figure]
    peak: float | None = None
    form: str = ",f"

    @property
    def key_lines(self) -> int:
        return len(self.key) + bool(self.peak)


def ladder_chart(ladder: Ladder, card: RunnerCard, triton: str) -> Block | None:
    ladder = replace(ladder, rungs=ladder.rungs[:MAX_BARS])
    makers = {Basis.MEASURED: _measured, Basis.PREDICTED: _predicted, Basis.PUBLISHED: _published}
    panels = {basis: make(ladder, card) for basis, make in makers.items() if ladder.having(basis)}
    # Keys of equal height keep the panels' rows level.
    lines = max((panel.key_lines for panel in panels.values()), default=0)
    level = {basis: p._replace(key=p.key + [""] * (lines - p.key_lines)) for basis, p in panels.items()}
    charts = [_chart(ladder, basis, panel, card, triton) for basis, panel in level.items()]
    return Beside([[chart] for chart in charts]) if charts[1:] else next(iter(charts), None)


def _chart(ladder: Ladder, basis: Basis, panel: _Panel, card: RunnerCard, triton: str) -> Chart:
    rows = [_row(ladder, rung, basis, panel.figures.get(rung.series), card, triton) for rung in ladder.rungs]
    key = [panel.axis, *panel.key]
    description = f"{panel.title}, for {ladder.title}. {panel.axis}"
    return Chart(*bar_panel(rows, panel.style, panel.title, key, panel.peak, panel.form), description)


def _row(ladder: Ladder, rung: Rung, basis: Basis, found: _Figure | None, card: RunnerCard, triton: str) -> BarRow:
    cell, gain = cell_of(ladder, rung, basis, card.name, triton), ladder.gain(rung, basis)
    value, text, tick, triangle = found or _Figure(None, cell.text if not rung.has(basis) else "not comparable")
    return BarRow(
        f"{rung.name} (side variant)" if rung.is_variant else rung.name,
        value,
        f"{text} ({signed(gain.change)})" if gain and found else text,
        code_link(rung.series, triton) if found and basis is Basis.PREDICTED else history_link(rung.series, triton),
        "; ".join(filter(None, (cell.text, cell.remark))),
        is_bad=rung.result.status in FAULTS and basis is not Basis.PUBLISHED,
        is_aside=rung.is_variant,
        tick=tick,
        triangle=triangle,
    )


def _measured(ladder: Ladder, card: RunnerCard) -> _Panel:
    rungs, title, figures = ladder.having(Basis.MEASURED), f"Measured on the {card.name}", {}
    vendors = " or ".join(sorted({rung.vendor[0] for rung in rungs if rung.vendor}))
    key = [f"Thick tick: {vendors}, the vendor's."] * bool(vendors)
    # Cases with different peaks, such as one bound by memory among GEMMs, would squeeze each other on an axis of rates.
    peaks = {unit_for([rung.result]).peak(rung.result, card.name) for rung in rungs}
    if len(peaks) > 1 and None not in peaks:
        for rung in rungs:
            share = partial(share_of_peak, rung.result, gpu=card.name)
            text = unit_for([rung.result]).text(rung.result, rung.seconds)
            figures[rung.series] = _Figure(share(rung.seconds), text, share(rung.vendor[1]) if rung.vendor else None)
        return _Panel(title, "solid", "Share of each case's own peak.", key, figures, 1, ".0%")
    unit = unit_for(rung.result for rung in rungs)
    for rung in rungs:
        value, tick = (
            unit.of(rung.result, rung.seconds) or 0,
            unit.of(rung.result, rung.vendor[1] if rung.vendor else None),
        )
        figures[rung.series] = _Figure(value, figure(value), tick)
    axis = f"{unit}, shorter is faster" if unit is SpeedUnit.TIME else unit
    return _Panel(title, "solid", _with_gains(axis, ladder), key, figures, _only(peaks))


def _predicted(ladder: Ladder, card: RunnerCard) -> _Panel:
    rungs, title = ladder.having(Basis.PREDICTED), "Predicted by the cycle model"
    if ladder.has_versions:
        first = next((rung for rung in rungs if not rung.is_variant), rungs[0])
        ratios = {r.series: 1 + gain.change for r in rungs if (gain := gain_over(first, r, Basis.PREDICTED))}
        figures = {series: _Figure(ratio, f"{ratio:.2f}{TIMES}") for series, ratio in ratios.items()}
        return _Panel(
            title,
            "outline",
            _with_gains(f"Speed, with {first.name} as 1", ladder),
            ["Nothing in this panel was measured."],
            figures,
        )
    shares = {rung.series: share for rung in rungs if (share := predicted_share_of_peak(rung.result))}
    if len(shares) == len(rungs):
        figures = {series: _Figure(share, f"{share:.0%}") for series, share in shares.items()}
        return _Panel(
            title,
            "outline",
            "Share of the peak at the boost clock.",
            ["Nothing in this panel was measured."],
            figures,
            1,
            ".0%",
        )
    figures = {r.series: _Figure(r.predicted.cycles, figure(r.predicted.cycles)) for r in rungs if r.predicted}
    return _Panel(
        title,
        "outline",
        "Cycles of one call, shorter is faster.",
        ["Nothing in this panel was measured."],
        figures,
        form="~s",
    )


def _published(ladder: Ladder, card: RunnerCard) -> _Panel:
    found = [(rung, rung.published) for rung in ladder.rungs if rung.published]
    figures = {
        rung.series: _Figure(
            each.base,
            figure(each.base) if each.base else f"{figure(each.best)} with {each.best_config}",
            each.vendor_tflops,
            each.best if each.best != each.base else None,
        )
        for rung, each in found
    }
    key = ["Triangle: its best, with its scheduler."] * any(each.triangle for each in figures.values())
    key += [f"Thick tick: {vendor}." for vendor in sorted({each.vendor for _, each in found if each.vendor})]
    gpu = found[0][1].gpu
    peak = _only({SpeedUnit.TFLOPS.peak(rung.result, gpu) for rung, _ in found})
    axis = _with_gains("TFLOPS of its own kernels", ladder)
    return _Panel(f"Published by AMD for the {gpu}", "diamond", axis, key, figures, peak)


def _with_gains(axis: str, ladder: Ladder) -> str:
    return f"{axis} (gain over the one before)." if ladder.has_versions else f"{axis}."


def _only(peaks: set[float | None]) -> float | None:
    """Dtypes have different peaks, and the highest would squeeze the others' bars."""
    return next(iter(peaks)) if len(peaks) == 1 else None
