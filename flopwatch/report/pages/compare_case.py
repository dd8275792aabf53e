"""One case of a comparison: as a row, and as a page."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...compare.verdict import Judgement
from ...core.metrics import TIME, kept_in
from ...core.schema import BASE_CONFIG
from ...core.text import duration, percent, percent_range
from ..commands import selecting
from ..views.cards import card_name
from ..views.catalogue import Scope
from ..views.comparison import own_figure
from ..views.effects import CardMove, CaseMove, Effect
from ..views.links import history_link, link
from ..views.pairing import PairedPoint
from .blocks import Answer, Block, Bullets, Cell, Command, Fold, Heading, Links, Paragraph, Rows, Tone
from .compare_sides import ChosenSides
from .loops import diff_excerpt, loop_blocks

TONES: dict[Effect, Tone] = {
    Effect.BREAKS: "bad",
    Effect.MENDED: "good",
    Effect.STILL_BROKEN: "warn",
    Effect.LOSES: "bad",
    Effect.WINS: "good",
}


@dataclass(frozen=True)
class CaseWriter:
    scope: Scope
    sides: ChosenSides
    is_static: bool

    def link(self, case: CaseMove) -> str:
        """The static site has no page for each case of each comparison."""
        point = case.pair.point
        return history_link(point.series, self.sides.new.commit) if self.is_static else self.sides.link(case.key)

    def rows(self, title: str, cases: Sequence[CaseMove], shown: int) -> Rows:
        if self.scope.history.has_records:
            rows = [[self._name(case), _size(case), _causes(case.causes)] for case in cases]
            return Rows([title, "Throughput", "Causes"], rows, shown)
        rows = [[self._name(case), *map(self._value, case.pair), _size(case)] for case in cases]
        return Rows([title, *self.sides.titles, "Throughput"], rows, shown)

    def fault_rows(self, faults: Sequence[tuple[CardMove, CaseMove]]) -> Rows:
        rows = [
            [
                self._name(case)._replace(remark=card.name),
                Cell(case.effect.value.removeprefix("is "), tone=TONES[case.effect], remark=_statuses(case)),
                _causes([*case.causes, *self._old_fault(case)]),
            ]
            for card, case in faults
        ]
        return Rows(["Case", "Effect", "Causes"], rows, shown=20)

    def detail(self, case: CaseMove) -> Iterator[Block]:
        point, judgement, history = case.pair.point, case.judgement, self.scope.history
        place = f" on {card}" if (card := card_name(history, *case.pair.place) or point.machine) else ""
        kind = "predicted" if case.measured is None else "measured"
        figure = f" Its {kind} throughput changes by {percent(case.size)}." * (case.size is not None)
        verdict = f" The verdict is \N{LEFT DOUBLE QUOTATION MARK}{case.verdict}\N{RIGHT DOUBLE QUOTATION MARK}."
        yield Answer(
            f"From {self.sides.noun} {' to '.join(self.sides.titles)}, {self._name(case).text}{place} {case.effect}."
            f"{figure}{verdict * bool(judgement and case.effect is not Effect.MENDED)}",
            TONES.get(case.effect, "plain"),
        )
        links = [Cell("All cases", self.sides.link()), Cell("Its history", history_link(point.series))]
        if judgement and judgement.result.signals and case.pair.old and case.pair.old.series == point.series:
            versions = {"old": self.sides.old.commit, "new": self.sides.new.commit}
            links.append(Cell("Where its cycles go", link("code-health", {"series": point.series} | versions)))
        yield Links(links)
        yield Bullets([*case.causes, *self._old_fault(case)])
        yield Rows(["", *self.sides.titles], list(self._figures(case)), shown=30)
        if judgement and judgement.old and judgement.new:
            yield from self._changes(judgement)
            yield from self._code(judgement)
            yield from self._command(judgement)

    def _name(self, case: CaseMove) -> Cell:
        point = case.pair.point
        config = f" with {point.config}" * (point.config not in ("", BASE_CONFIG, self.sides.new.config))
        return Cell(point.case + config, self.link(case))

    def _value(self, point: PairedPoint | None) -> Cell:
        """In the history's own unit, with the digits that tell close values apart."""
        history = self.scope.history
        if point is None or (value := own_figure(history, point)) is None:
            return Cell("not run" if point is None else "not timed" if point.status == "ok" else point.status)
        unit = str(history.points["unit"].iat[point.row])
        if history.has_records and unit == TIME.unit:
            return Cell(duration(value))
        digits = f"{value:,.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:,.7g}"
        return Cell(f"{digits} {unit}".strip(), remark="higher is better" * (point.series in history.rates))

    def _old_fault(self, case: CaseMove) -> list[str]:
        old = case.pair.old
        reason = old and case.effect is Effect.MENDED and self.scope.history.points["reason"].iat[old.row]
        return [f"Before: {reason}"] if reason else []

    def _figures(self, case: CaseMove) -> Iterator[list[Cell | str]]:
        yield ["Status", *(point.status if point else "not run" for point in case.pair)]
        yield ["Time of one call" if self.scope.history.has_records else "Value", *map(self._value, case.pair)]
        if not (judgement := case.judgement):
            return
        results = [side and side.result for side in (judgement.old, judgement.new)]
        if any(rates := [result and result.tflops for result in results]):
            yield ["TFLOPS", *(f"{rate:,.1f}" if rate else "" for rate in rates)]
        if any(tuned := [result and result.tuned for result in results]):
            yield ["Autotune configuration", *(each or "" for each in tuned)]
        for metric in kept_in("timing", "predicted", "signals", "metrics"):
            values = [metric.of(result) if result else None for result in results]
            if values[0] != values[1]:
                yield [metric.title, *("" if value is None else metric.format(value) for value in values)]

    def _changes(self, judgement: Judgement) -> Iterator[Block]:
        figures = {
            "measured under sustained load": judgement.sustained_change,
            "measured in paired rounds": judgement.paired_change,
            "predicted": judgement.predicted_change,
        }
        if said := [f"{percent(change)} {kind}" for kind, change in figures.items() if change is not None]:
            interval = (
                f" The {judgement.figure} figure decides; its 99% interval is {percent_range(judgement.interval)}."
            )
            yield Paragraph(f"Throughput: {', '.join(said)}.{interval * bool(judgement.interval)}", "quiet")

    def _code(self, judgement: Judgement) -> Iterator[Block]:
        if judgement.old and judgement.new and judgement.loops:
            yield Heading("The kernels" if judgement.has_no_loop else "The hot loops")
            yield from loop_blocks(self.sides.titles, (judgement.old, judgement.new))
            yield Fold("As a diff", [diff_excerpt("From the old to the new", judgement.loop_diff().splitlines())])

    def _command(self, judgement: Judgement) -> Iterator[Block]:
        old, new, suite = self.sides.old, self.sides.new, judgement.new and judgement.new.suite
        if old.machine == new.machine:
            options = ["--old-config", old.config] * (old.config != new.config) + (["--suite", suite] if suite else [])
            yield Paragraph("To build, check and judge both sides again:")
            words = ["flopwatch", "compare", old.commit, new.commit, *selecting(judgement.result), *options]
            yield Command(shlex.join(words))


def _size(case: CaseMove) -> Cell:
    tone, interval = TONES.get(case.effect, "plain"), case.judgement.interval if case.judgement else None
    if case.size is None or case.verdict == "identical":
        return Cell(case.verdict or "not known", tone=tone, remark=_times(case))
    if case.effect is Effect.LOSES and case.size > 0:
        return Cell("suspect by its code", tone="warn", remark=f"though predicted {percent(case.size)}")
    remark = ", ".join(filter(None, [case.verdict, percent_range(interval).replace(" ", "\N{NO-BREAK SPACE}")]))
    kind = " predicted" if case.measured is None else " measured" * bool(case.judgement)
    return Cell(f"{percent(case.size)}{kind}".replace(" ", "\N{NO-BREAK SPACE}"), tone=tone, remark=remark)


def _times(case: CaseMove) -> str:
    """Of two runners, whose times get no verdict."""
    old, new = case.pair
    is_told = old and new and case.judgement and old.machine != new.machine and old.value > 0 and new.value > 0
    return f"{duration(old.value)}, then {duration(new.value)}" if old and new and is_told else ""


def _causes(sentences: Sequence[str]) -> Cell:
    """The likeliest stands out, and none is left out."""
    return Cell(" ".join(sentences[:1]), remark=" ".join(sentences[1:]))


def _statuses(case: CaseMove) -> str:
    return "\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}".join(point.status if point else "not run" for point in case.pair)
