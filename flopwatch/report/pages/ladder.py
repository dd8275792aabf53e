"""What did each version of a kernel buy on this card, against the vendor's library and the peak?"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...core.schema import BASE_CONFIG
from ...core.text import counted, short
from ..views.catalogue import Scope
from ..views.ladder import Basis, Ladder, Rung, family_results, ladder_table
from ..views.links import history_link, link
from ..views.published import PUBLISHED_SOURCE
from ..views.snapshot import RunnerCard, applicable, runner_cards, tritons_of
from ..views.versions import ladder_family
from .blocks import Answer, Block, Cell, Data, Fold, Heading, Links, Paragraph, Rows
from .ladder_cells import rungs_table
from .ladder_panels import MAX_BARS, ladder_chart
from .ladder_words import summary, trust
from .shortfalls import FAULTS, faults, gaps
from .visit import Visit

# The others get only a table, so that a sweep over many shapes is still drawn at once.
CHARTED_LADDERS = 4


def blocks(scope: Scope, visit: Visit) -> Iterator[Block]:
    if not scope.history.has_records:
        yield Answer("A ladder needs flopwatch's own records, which know each case's operations and dtype.", "quiet")
        yield Links([Cell("See these results over time", link("history", {}))])
        return
    if not (cards := runner_cards(scope)):
        yield Answer("None of these cases applies to its target, so none was built.", "warn")
        return
    card = _chosen_card(visit, cards)
    series = card.series(scope).assign(family=lambda table: table["case"].map(ladder_family))
    built = applicable(scope, series)
    families = built["family"].value_counts().index.tolist()
    family = visit.choose("Kernels", "kernels", families, is_exported=True)
    built = built[built["family"] == family]
    tritons, newest = tritons_of(scope, built.index)
    triton = visit.choose("Triton", "triton", tritons, newest, short)
    configs, config = sorted(set(built["config"])), BASE_CONFIG
    if configs != [BASE_CONFIG] or visit.given("config") not in (None, BASE_CONFIG):
        config = visit.choose("Configuration", "config", configs, BASE_CONFIG)

    ladders, absent = family_results(scope, series[(series["family"] == family) & (series["config"] == config)], triton)
    # What never applies to this card, such as another card's kernel, is listed but is no news.
    missing = len(absent.keys() & set(built.index))
    rows = [[Cell(series["case"][name], history_link(name)), Cell(why)] for name, why in absent.items()]
    if not ladders:
        yield Answer(f"No case of {family} was built for the {card.name} under Triton {short(triton)}.", "warn")
        yield Rows(["Case", "Why"], rows)
        return
    results = [rung.result for ladder in ladders for rung in ladder.rungs]
    broken, told = faults(results, triton), summary(ladders[0], card.name)
    nothing = f"The {card.name} has no figure for {ladders[0].title if ladders[0].has_versions else family}."
    sentences = (broken, told or nothing, gaps(results, missing))
    yield Answer(" ".join(filter(None, sentences)), "bad" if broken else "plain")
    yield from _ladders(ladders, card, triton)
    if rows:
        yield Fold(f"Not built for this card or Triton: {counted(len(rows), 'case')}", [Rows(["Case", "Why"], rows)])
    yield Data("All figures", "ladder", lambda: ladder_table(ladders, card.name))


def _chosen_card(visit: Visit, cards: Sequence[RunnerCard]) -> RunnerCard:
    """One control picks both the target and the runner. A link may give either, or both apart."""
    target, runner = visit.given("for"), visit.given("runner")
    by_key, names = {card.key: card for card in cards}, Counter(card.name for card in cards)
    fitting = [card for card in cards if target in (None, card.target, card.key)]
    wanted = next((card for card in fitting if card.runner == runner), next(iter(fitting), None))
    if wanted:
        visit.query = {**visit.query, "for": [wanted.key]}

    def show(key: str) -> str:
        card = by_key[key]
        where = f" on {card.runner}" * (names[card.name] > 1)
        return f"{card.name} ({card.target}){where}{'' if card.is_timed else ', not timed'}"

    card = by_key[visit.choose("Card", "for", list(by_key), show=show, resets=["runner"], is_exported=True)]
    if runner and runner != card.runner and wanted:
        visit.stale["runner"] = (
            f"This link asks for runner \N{LEFT DOUBLE QUOTATION MARK}{runner}\N{RIGHT DOUBLE QUOTATION MARK}, "
            f"which has no such results. Those of {card.runner} are shown instead."
        )
    return card


def _ladders(ladders: Sequence[Ladder], card: RunnerCard, triton: str) -> Iterator[Block]:
    rungs = [rung for ladder in ladders for rung in ladder.rungs]
    for place, ladder in enumerate(ladders):
        if place:
            yield Heading(ladder.title)
            if text := summary(ladder, card.name):
                yield Paragraph(text)
        is_charted = place < CHARTED_LADDERS or not ladder.has_versions
        if chart := ladder_chart(ladder, card, triton) if is_charted else None:
            yield chart
            if ladder.rungs[MAX_BARS:]:
                yield Paragraph(
                    f"The chart has the first {MAX_BARS} of {len(ladder.rungs)}, and the table all.", "quiet"
                )
        if not place:
            yield from _notes(rungs)
        table = rungs_table(ladder, card.name, triton)
        if any(rung.result.status in FAULTS for rung in ladder.rungs):
            yield replace(table, shown=len(table.rows))
        else:
            yield Fold("As a table", [table]) if place and chart else table


def _notes(rungs: Sequence[Rung]) -> Iterator[Block]:
    if any(rung.has(Basis.PREDICTED) for rung in rungs):
        yield Paragraph(trust(rungs), "quiet")
    if published := [rung.published for rung in rungs if rung.published]:
        text = (
            "Published figures are AMD's, for its own kernels of these names, under its own Triton pins. "
            "They were not measured here. Its best figures need its scheduler (llir) and its rewriter of assembly "
            "(amdgcnas), which stock wheels lack."
        )
        no_vendor = " flopwatch has no published figure of a vendor's library for these shapes."
        yield Paragraph(text + no_vendor * (not any(each.vendor for each in published)), "quiet")
        yield Links([Cell("AMD's tutorial, where they are from", PUBLISHED_SOURCE)])
