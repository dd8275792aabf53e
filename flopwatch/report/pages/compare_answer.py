"""The sentences that the Compare page opens with."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ...core.text import counted
from ..views.effects import CardMove, CaseMove, Effect
from ..views.move_figures import overall_in_words
from .blocks import Answer, Tone
from .compare_sides import ChosenSides

CARDS_NAMED = 4


def answer(sides: ChosenSides, cards: Sequence[CardMove]) -> Answer:
    cases = [case for card in cards for case in card.cases]
    count = Counter(case.effect for case in cases)
    move = f"from {sides.noun} {' to '.join(sides.titles)}"
    if all(card.is_on_one_side for card in cards) and not count[Effect.BREAKS]:
        return Answer(f"No case was run on both sides, so nothing can be said of moving {move}.", "warn")
    doubts = list(_doubts(cases, count))
    advice, tone = _advice(count, bool(doubts))
    effects = f"breaks {_named(cards, Effect.BREAKS) or 'nothing'}"
    effects += f" and mends {_named(cards, Effect.MENDED)}" * bool(count[Effect.MENDED])
    opening = f"{advice}: moving" if sides.is_pin_move else "Moving"
    counts = [*_speed(count), *doubts]
    listed = f" Of {counted(len(cases), 'case')}, {_listed(counts)}." if counts else ""
    return Answer(f"{opening} {move} {effects}. {_overall([card for card in cards if card.overall])}{listed}", tone)


def _advice(count: Counter[Effect], has_doubts: bool) -> tuple[str, Tone]:
    if count[Effect.BREAKS]:
        return "Not yet", "bad"
    if count[Effect.LOSES]:
        return "Check the losers first", "warn"
    if not any(count[effect] for effect in (Effect.MENDED, Effect.WINS, Effect.STAYS)):
        return "Cannot tell", "warn"
    return ("Nothing known speaks against it", "plain") if has_doubts else ("Go ahead", "good")


def _named(cards: Sequence[CardMove], effect: Effect) -> str:
    """One case by its name, and several by their number."""
    found = [(card.name, case.pair.point.case) for card in cards for case in card.those(effect)]
    names = list(dict.fromkeys(name for _, name in found))
    places = _listed(list(dict.fromkeys(card for card, _ in found if card)))
    what = names[0] if len(names) == 1 else counted(len(found), "case")
    return " on ".join(filter(None, [what, places])) if found else ""


def _overall(cards: Sequence[CardMove]) -> str:
    if not cards:
        return "No change was measured or predicted, so its size is not known."
    named = [" on ".join(filter(None, [overall_in_words(card), card.name])) for card in cards]
    rest = len(named) - CARDS_NAMED
    return f"Overall throughput: {', '.join(named[:CARDS_NAMED])}{f', and {rest} more below' * (rest > 0)}."


def _speed(count: Counter[Effect]) -> Iterator[str]:
    for effect, verb in ((Effect.LOSES, "lose"), (Effect.WINS, "win")):
        if number := count[effect]:
            yield f"{number:,} {verb}{'s' * (number == 1)}"


def _doubts(cases: Sequence[CaseMove], count: Counter[Effect]) -> Iterator[str]:
    doubts = {
        "worked on neither side": count[Effect.STILL_BROKEN],
        "gave an inconclusive timing": count[Effect.INCONCLUSIVE],
        "could not be compared": count[Effect.UNDECIDED],
        "changed without a check of the results": sum(map(_is_unchecked, cases)),
        "may have another verdict, because a file is damaged or missing": sum(bool(case.lost_files) for case in cases),
    }
    return (f"{number:,} {what}" for what, number in doubts.items() if number)


def _is_unchecked(case: CaseMove) -> bool:
    result = case.judgement and case.judgement.result
    return bool(result and case.pair.is_other_code and result.status == "ok" and not result.checked)


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
