"""Should I move my pin? For each card: what breaks, what is mended, the overall change, and who wins and loses."""

from collections.abc import Iterator

from ...core.text import counted, percent
from ..verdicts import census
from ..views.catalogue import Scope
from ..views.comparison import card_moves
from ..views.effects import CardMove, Effect
from ..views.move_figures import move_chart, move_table, overall_in_words, timed_together
from ..views.pairing import matched
from .blocks import Answer, Block, Bullets, Cell, Chart, Command, Data, Fold, Heading, Paragraph, Rows
from .compare_answer import answer
from .compare_case import TONES, CaseWriter
from .compare_sides import ChosenSides, chosen_sides
from .visit import Visit

CASES_SHOWN = 4
LISTED_FILES = 50
OF_CORRECTNESS = (Effect.BREAKS, Effect.MENDED, Effect.STILL_BROKEN)
COUNTED = {
    "Breaks": Effect.BREAKS,
    "Mended": Effect.MENDED,
    "Losers": Effect.LOSES,
    "Winners": Effect.WINS,
    "Inconclusive": Effect.INCONCLUSIVE,
    "Not compared": Effect.UNDECIDED,
}
FOLDED = {
    Effect.NEWLY_SUPPORTED: "Newly supported",
    Effect.INCONCLUSIVE: "Inconclusive",
    Effect.UNDECIDED: "Not compared",
    Effect.STAYS: "No clear change",
}


def blocks(scope: Scope, visit: Visit) -> Iterator[Block]:
    sides = chosen_sides(scope, visit)
    if sides.old == sides.new:
        yield from _nothing_to_compare(scope, sides)
        return
    cards = card_moves(scope, matched(scope, sides.old, sides.new))
    writer = CaseWriter(scope, sides, visit.is_static)
    if visit.given("case"):
        cases = {case.key: case for card in cards for case in card.cases}
        if key := visit.choose("Case", "case", ["", *cases], show=lambda key: key.replace("@", ", ") or "Every case"):
            yield from writer.detail(cases[key])
            return
    yield answer(sides, cards)
    if lost := list(dict.fromkeys(file for card in cards for case in card.cases for file in case.lost_files)):
        yield Paragraph("Restore these files to get the verdicts that `flopwatch compare` gave.", "warn")
        yield Bullets(lost[:LISTED_FILES] + [f"And {len(lost) - LISTED_FILES} more."] * (len(lost) > LISTED_FILES))
    anchors = {card.name: f"card-{place}" for place, card in enumerate(cards)}
    if sized := [card for card in cards if card.overall]:
        chart = move_chart(
            sized, lambda each: f"#{anchors[each.name]}" if isinstance(each, CardMove) else writer.link(each)
        )
        yield Chart(*chart, "The change of throughput of each case, and the geometric mean of each card.")
    if cards:
        columns = ["Card" if scope.history.has_records else "Runner", "Overall throughput", *COUNTED]
        yield Rows(columns, [_summary(card, anchors[card.name]) for card in cards])
    faults = [(card, case) for effect in OF_CORRECTNESS for card in cards for case in card.those(effect)]
    if faults:
        yield Heading("What breaks, and what is mended", "correctness")
        yield writer.fault_rows(faults)
    for card in cards:
        yield from _card(card, anchors[card.name], writer)
    if cards:
        yield Data("Every figure", "comparison", lambda: move_table(scope.history, cards))


def _nothing_to_compare(scope: Scope, sides: ChosenSides) -> Iterator[Block]:
    yield Answer(f"Both sides are {sides.noun} {sides.titles[0]}, so there is nothing to compare.", "quiet")
    if len(scope.history.commits) > 1:
        yield Paragraph(f"Choose another {sides.noun} for one side, or clear a filter that hides the others.")
    elif scope.history.has_records:
        yield Paragraph("To record two Tritons side by side, run this with the two versions:")
        yield Command("flopwatch run --triton OLD --triton NEW")


def _summary(card: CardMove, anchor: str) -> list[Cell | str]:
    over = (f"{counted(each.cases, 'case')} {'timed' if each.is_measured else 'predicted'}" for each in card.overall)
    remark = f"geometric mean of {' and '.join(over)}" if card.overall else ""
    unknown = "run on one side only" if card.is_on_one_side else "not known"
    row: list[Cell | str] = [Cell(card.title, f"#{anchor}"), Cell(overall_in_words(card) or unknown, remark=remark)]
    for effect in COUNTED.values():
        place = "#correctness" if effect in OF_CORRECTNESS else f"#{anchor}"
        count = len(card.those(effect))
        row.append(Cell(f"{count:,}", place, TONES.get(effect, "plain")) if count else Cell("0", tone="quiet"))
    return row


def _card(card: CardMove, anchor: str, writer: CaseWriter) -> Iterator[Block]:
    yield Heading(": ".join(filter(None, [card.title, overall_in_words(card)])), anchor)
    yield Paragraph(_basis(card, writer.scope), "quiet")
    for effect, title in ((Effect.LOSES, "Loser"), (Effect.WINS, "Winner")):
        if cases := card.those(effect):
            yield writer.rows(title, cases, CASES_SHOWN)
    for effect, title in FOLDED.items():
        if cases := card.those(effect):
            yield Fold(f"{title}: {counted(len(cases), 'case')}", [writer.rows("Case", cases, len(cases))])


def _basis(card: CardMove, scope: Scope) -> str:
    """How far this card's figures can be trusted."""
    if card.is_on_one_side:
        return "Its cases were run on one side only."
    if not scope.history.has_records:
        return (
            "These results hold no samples or code, so noise cannot be told from change. "
            f"A winner or loser is whatever moved by {percent(scope.floor)[1:]} or more."
        )
    ways = {timed_together(case) for case in card.cases if case.pair.is_other_code}
    said = {
        "Both sides were timed together, in one run.": ways - {"not timed"} == {"together"},
        "Some cases were timed in separate runs, so their intervals are wide.": "apart" in ways,
        "Predictions come from the cycle model, and count only beyond its error.": any(
            not each.is_measured for each in card.overall
        ),
        "Identical code counts as 0% in the mean.": card.overall and any(c.verdict == "identical" for c in card.cases),
    }
    judgements = [case.judgement for case in card.cases if case.judgement]
    return " ".join([f"Verdicts: {census(judgements, 0)}.", *(text for text, holds in said.items() if holds)])
