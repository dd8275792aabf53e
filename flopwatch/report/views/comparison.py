"""Judges the pairs of a comparison by the rules of `flopwatch compare`, or else by their ratios."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...compare.rules import Rules
from ...compare.verdict import Judgement, Verdict
from ...core.schema import UNSOUND_MARKS
from ...history import History
from ...store.side import Side
from ..verdicts import sentences
from .cards import card_name
from .catalogue import Scope
from .effects import BROKEN, CardMove, CaseMove, Effect
from .pairing import PairedPoint, PointPair

# Reading the causes from real machine code takes about a second, so the latest comparisons are kept.
KEPT_COMPARISONS = 4
SAME_CODE_ELSEWHERE = "Both runners ran the same code, and a verdict does not compare the times of equal code."


_kept: dict[object, list[CardMove]] = {}


def card_moves(scope: Scope, pairs: Sequence[PointPair]) -> list[CardMove]:
    """The cards that lose most come first."""
    key = scope.history.stamp, scope.floor, tuple(point.row if point else -1 for pair in pairs for point in pair)
    if (cards := _kept.get(key)) is None:
        cards = _card_moves(scope, pairs)
        # A lost file may be restored without a change to the history's stamp.
        if not any(case.lost_files for card in cards for case in card.cases):
            for stale in list(_kept)[: 1 - KEPT_COMPARISONS]:
                _kept.pop(stale, None)
            _kept[key] = cards
    return cards


def _card_moves(scope: Scope, pairs: Sequence[PointPair]) -> list[CardMove]:
    places = defaultdict(list)
    for move in case_moves(scope, pairs, pairs):
        places[move.pair.place].append(move)
    # Other projects' results may name a runner and no card, or neither.
    names = {place: card_name(scope.history, *place) or place[1] for place in places}
    counts, effects = Counter(names.values()), list(Effect)
    cards = [
        CardMove(
            names[place] + f" in {place[1]}" * (counts[names[place]] > 1),
            sorted(moves, key=lambda move: (effects.index(move.effect), _rank(move))),
        )
        for place, moves in places.items()
    ]
    return sorted(cards, key=_standing)


def case_moves(scope: Scope, wanted: Sequence[PointPair], among: Sequence[PointPair]) -> Iterator[CaseMove]:
    """As in `flopwatch compare`, the changed cases of one GPU, which are found `among` all, share the error rate."""
    if not scope.history.has_records:
        yield from (_by_ratio(scope.history, pair, scope.floor) for pair in wanted)
        return
    changed = Counter(pair.place for pair in among if pair.is_other_code)
    wanted = [pair for pair in wanted if any(point and point.status != "unsupported" for point in pair)]
    sides = scope.history.sides(sorted({point.row for pair in wanted for point in pair if point}))
    for pair in wanted:
        old, new = (sides.get(point.row) if point else None for point in pair)
        if unread := [point.file for point, side in zip(pair, (old, new), strict=True) if point and not side]:
            lost = [f"The record {file} can no longer be read." for file in unread]
            yield CaseMove(pair, Effect.UNDECIDED, causes=lost, lost_files=lost)
        elif not (new and (old or new.result.status in BROKEN)):
            yield _on_one_side(pair)
        elif judgement := Rules(scope.floor, max(changed[pair.place], 1)).judge(old, new):
            yield _judged(pair, judgement)


def own_figure(history: History, point: PairedPoint | None) -> float | None:
    """A point's value as its source gave it: the history keeps a rate as its reciprocal."""
    if not point or math.isnan(point.value):
        return None
    return 1 / point.value if point.series in history.rates and point.value else point.value


def _rank(move: CaseMove) -> float:
    """A suspect may be predicted to gain, and is then the least of the losers."""
    return (move.size or 0) if move.effect is Effect.LOSES else -abs(move.size or 0)


def _standing(card: CardMove) -> tuple[object, ...]:
    worst = min((overall.change for overall in card.overall), default=0)
    return -len(card.those(Effect.BREAKS)), card.is_on_one_side, worst, card.name


def _on_one_side(pair: PointPair) -> CaseMove:
    return CaseMove(pair, Effect.UNDECIDED, causes=[f"It was not run on the {'old' if pair.new else 'new'} side."])


def _judged(pair: PointPair, judgement: Judgement) -> CaseMove:
    sides = [side for side in (judgement.old, judgement.new) if side]
    measured = predicted = None
    if judgement.verdict is Verdict.IDENTICAL:
        if pair.old and pair.old.machine != pair.point.machine:
            return CaseMove(
                pair, Effect.UNDECIDED, judgement.verdict.value, None, None, [SAME_CODE_ELSEWHERE], judgement
            )
        # The same code on the same card: whatever its times differ by is noise.
        measured = 0.0 if all(side.result.timing for side in sides) else None
        predicted = 0.0 if measured is None and all(side.result.predicted for side in sides) else None
    elif all(side.result.status == "ok" and UNSOUND_MARKS.isdisjoint(side.result.marks) for side in sides):
        measured = judgement.change
        predicted = judgement.predicted_change if measured is None else None
    lost = list(dict.fromkeys(_lost_files(pair, judgement)))
    causes = [*lost, *sentences(judgement), *["It was not run on the old side."] * (pair.old is None)]
    return CaseMove(pair, _effect(judgement), judgement.verdict.value, measured, predicted, causes, judgement, lost)


def _effect(judgement: Judgement) -> Effect:
    verdict, was = judgement.verdict, judgement.old and judgement.old.result
    if verdict in (Verdict.WRONG, Verdict.FAILED, Verdict.MISSING):
        return Effect.STILL_BROKEN if was and was.status != "ok" else Effect.BREAKS
    if was and was.status in BROKEN:
        return Effect.MENDED if judgement.result.checked or not was.code_hash else Effect.UNDECIDED
    if verdict is Verdict.CHANGED and (predicted := judgement.predicted):
        return Effect.WINS if predicted.is_gain else Effect.STAYS
    return {
        Verdict.SLOWER: Effect.LOSES,
        Verdict.SUSPECT: Effect.LOSES,
        Verdict.FASTER: Effect.WINS,
        Verdict.NEW: Effect.NEWLY_SUPPORTED,
        Verdict.INCONCLUSIVE: Effect.INCONCLUSIVE,
        Verdict.UNCHANGED: Effect.STAYS,
        Verdict.IDENTICAL: Effect.STAYS,
    }.get(verdict, Effect.UNDECIDED)


def _lost_files(pair: PointPair, judgement: Judgement) -> Iterator[str]:
    old, new = judgement.old, judgement.new
    if not (old and new and pair.is_other_code and old.result.status == new.result.status == "ok"):
        return
    record = Path(pair.point.file)
    if old.record == new.record and old.result.timing and new.result.timing and not (old.samples and new.samples):
        yield _lost("samples file", record.with_suffix(".samples.json.gz"))
    for point, side in zip(pair, (old, new), strict=True):
        if point and (digest := _lost_text(side)):
            yield _lost("machine code's file", Path(point.file).parents[2] / "loops" / f"{digest}.txt")


def _lost_text(side: Side) -> str | None:
    return None if side.loop or side.body else side.result.loop or side.result.body


def _lost(kind: str, path: Path) -> str:
    return f"The {kind} {path} is {'damaged' if path.exists() else 'missing'}."


def _by_ratio(history: History, pair: PointPair, floor: float) -> CaseMove:
    """Other projects' data has no samples to judge by, so any change beyond the floor counts."""
    old, new = pair
    if not (old and new):
        return _on_one_side(pair)
    if new.status in BROKEN:
        effect = Effect.STILL_BROKEN if old.status in BROKEN else Effect.BREAKS
        return CaseMove(pair, effect, new.status, causes=list(filter(None, [history.points["reason"].iat[new.row]])))
    if old.status in BROKEN and new.status == "ok":
        return CaseMove(pair, Effect.MENDED)
    units = history.points["unit"]
    if units.iat[old.row] != units.iat[new.row]:
        return CaseMove(pair, Effect.UNDECIDED, causes=["The two sides have different units."])
    if not (0 < old.value < math.inf and 0 < new.value < math.inf):
        return CaseMove(pair, Effect.UNDECIDED, causes=["A ratio needs a value above zero on both sides."])
    change = old.value / new.value - 1
    effect = Effect.STAYS if abs(change) < floor else Effect.WINS if change > 0 else Effect.LOSES
    return CaseMove(pair, effect, measured=change)
