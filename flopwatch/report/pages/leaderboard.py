"""Who is fastest at each operation, and how far is each kernel from the limits of its card?"""

from collections.abc import Iterator, Sequence

from ...core.schema import Result
from ...core.text import counted, short
from ...targets import TARGETS, peak_gb_per_second
from ..views.catalogue import Scope, parts_of
from ..views.field import RankedOperation, leaderboard_table, ranked_operations
from ..views.links import history_link, link
from ..views.roofline import RooflinePoint, roofline
from ..views.snapshot import RunnerCard, applicable, last_rows, results_at, runner_cards, tritons_of
from ..views.speed import LEVEL_WITHIN
from .blocks import Answer, Block, Cell, Chart, Command, Data, Heading, Links, Paragraph, Rows
from .leaderboard_all import standings, verdict
from .leaderboard_one import ranking, winner
from .shortfalls import FAULTS, faults, gaps
from .visit import Visit

ALL = "All"


def blocks(scope: Scope, visit: Visit) -> Iterator[Block]:
    if not scope.history.has_records:
        yield Answer("A leaderboard needs flopwatch's own records, which know the cases that do one job.", "quiet")
        yield Links([Cell("See these results over time", link("history", {}))])
        return
    if not (cards := runner_cards(scope)):
        yield Answer("None of these cases applies to its target, so none was built.", "warn")
        return
    timed = {card.runner: card for card in reversed(cards) if card.is_timed}
    runner = visit.choose(
        "Runner",
        "runner",
        list(dict.fromkeys(card.runner for card in cards)),
        show=lambda name: f"{timed[name].name} ({name})" if name in timed else f"{name}, not timed",
        is_exported=True,
    )
    if runner in timed:
        yield from _of_card(scope, visit, timed[runner], cards)
    else:
        yield from _untimed(scope, visit, [card for card in cards if card.runner == runner])


def _of_card(scope: Scope, visit: Visit, card: RunnerCard, cards: Sequence[RunnerCard]) -> Iterator[Block]:
    series = applicable(scope, card.series(scope)).index
    tritons, newest = tritons_of(scope, series)
    triton = visit.choose("Triton", "triton", tritons, newest, short)
    operations = ranked_operations(results_at(scope, last_rows(scope, series, triton)))
    title = visit.choose("Operation", "operation", [ALL, *(each.title for each in operations)], is_exported=True)
    one = next((each for each in operations if each.title == title != ALL), None)
    operations = [one] if one else operations
    kernels = {c.series: c.result for each in operations for c in each.contenders if c.kind == "kernel"}

    def address(operation: str) -> str:
        # The site has these pages already, under addresses that name no Triton.
        named = None if triton == newest else triton
        return link("leaderboard", {"runner": card.runner, "triton": named, "operation": operation})

    timed_targets = {each.target for each in cards if each.is_timed}
    untimed = [each for each in cards if each.target not in timed_targets and not one]
    broken = faults(kernels.values(), triton)
    sentences = (
        broken,
        winner(one, card.name) if one else verdict(operations, card.name),
        gaps(kernels.values(), 0 if one else len(series) - len(kernels)),
        f"Nothing was timed on the {_names(untimed)}." * bool(untimed),
    )
    yield Answer(" ".join(filter(None, sentences)), "bad" if broken else "plain")
    if one:
        yield from ranking(one, card.name, triton)
        yield Links([Cell("All operations", address(ALL))])
    else:
        yield from standings(operations, triton, address)
        yield from _broken(kernels, triton)
    yield Paragraph(
        f"All are ranked by their sustained time, and count as level within {LEVEL_WITHIN:.0%}. "
        "A baseline that ran beside several kernels has the median of its times.",
        "quiet",
    )
    if untimed:
        yield Heading("Cards with no timing, and so no ranking")
        yield _elsewhere(untimed, None)
    yield from _roofline(operations, bool(one), card, triton)
    yield Data("All figures", "leaderboard", lambda: leaderboard_table(operations))


def _untimed(scope: Scope, visit: Visit, cards: Sequence[RunnerCard]) -> Iterator[Block]:
    series = applicable(scope, scope.series[scope.series["machine"] == cards[0].runner]).index
    triton = visit.choose("Triton", "triton", *tritons_of(scope, series), short)
    results = results_at(scope, last_rows(scope, series, triton))
    broken = faults(results.values(), triton)
    sentences = (
        f"Nothing was timed on {cards[0].runner}, so there is no ranking for the {_names(cards)}.",
        broken,
        "The Ladder has the cycle model's predictions." * any(each.predicted for each in results.values()),
    )
    yield Answer(" ".join(filter(None, sentences)), "bad" if broken else "warn")
    yield _elsewhere(cards, triton)
    yield from _broken(results, triton)
    yield Paragraph("To rank these cases, run this on a machine that has such a card:")
    yield Command("flopwatch run")


def _names(cards: Sequence[RunnerCard]) -> str:
    return " or the ".join(dict.fromkeys(card.name for card in cards))


def _elsewhere(cards: Sequence[RunnerCard], triton: str | None) -> Links:
    def cell(card: RunnerCard) -> Cell:
        what = "Predictions" if card.target in TARGETS and TARGETS[card.target].timing else "Builds"
        return Cell(f"{what} for the {card.name}", link("ladder", {"for": card.key, "triton": triton}))

    return Links(list(map(cell, cards)))


def _broken(results: dict[str, Result], triton: str) -> Iterator[Block]:
    rows = [
        [
            Cell(r.case, history_link(series, triton), remark=r.target),
            Cell(FAULTS[r.status], tone="bad"),
            Cell(r.reason or ""),
        ]
        for series, r in results.items()
        if r.status in FAULTS
    ]
    if rows:
        yield Heading("Wrong or failing, and so not ranked")
        yield Rows(["Case", "Status", "Why"], rows)


def _roofline(operations: Sequence[RankedOperation], is_one: bool, card: RunnerCard, triton: str) -> Iterator[Block]:
    """One operation shows all its contenders. All operations show each one's best kernel."""
    if is_one:
        named = [(each, each.name.rpartition("/")[2]) for each in operations[0].timed]
    else:
        best = [(kernel, each.title.partition(" ")[0]) for each in operations if (kernel := each.best("kernel"))]
        named = [(kernel, f"{word} {parts_of(kernel.result.case).dtype}") for kernel, word in best]
    points = [RooflinePoint(each, label, history_link(each.series, triton)) for each, label in named]
    if not (chart := roofline(points, card.name)):
        return
    yield Heading("Roofline", "roofline")
    yield Chart(*chart, "Measured TFLOPS against arithmetic intensity, under the limits of the card.")
    left_out = len(points) - chart[0]["who"].count()
    sentences = (
        "" if is_one else "A point is the best kernel of one operation, and a label names the fastest of its shapes.",
        f"The roofs are the bandwidth and the dense matrix rates in the data sheet of the {card.name}."
        if peak_gb_per_second(card.name)
        else f"flopwatch does not know the peaks of the {card.name}, so no roof is drawn.",
        "A case's bytes are those that it declares, or else the size of its tensors.",
        f"It leaves out {counted(left_out, 'point')} whose FLOP or bytes were not recorded." * bool(left_out),
    )
    yield Paragraph(" ".join(filter(None, sentences)), "quiet")
