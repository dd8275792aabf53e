"""Where the cycles go: one kernel under two Tritons, and below it the map of a signal over all kernels."""

from collections.abc import Iterator

import numpy as np

from ...core.text import short
from ...targets import DEFAULT_TARGET
from ..views.cards import card_name
from ..views.catalogue import Scope
from ..views.code import worst_series
from ..views.comparison import case_moves
from ..views.pairing import Pick, matched
from ..views.signal_map import OF_BUILDS, series_labels, signal_map
from ..views.snapshot import applicable
from .blocks import Answer, Block, Fold, Heading, Paragraph
from .code_kernel import kernel_blocks
from .code_map import map_answer, map_blocks, signal_links
from .visit import Visit

ROWS_ALONE, ROWS_BELOW = 25, 10


def blocks(scope: Scope, visit: Visit) -> Iterator[Block]:
    if not scope.history.has_records:
        yield Answer("These results hold no machine code. This page needs flopwatch's own records.", "quiet")
        return
    target = _chosen_target(scope, visit)
    card, built = _card(scope, target), applicable(scope, scope.series[scope.series["target"] == target]).index.tolist()
    if not built:
        yield Answer(f"None of these cases was built for {card}, so there is no code to show.", "quiet")
        return
    signals = _signals(scope, built)
    # An address that names a signal and no case asks for the map.
    if visit.given("signal") and not visit.given("series"):
        found = signal_map(scope, target, _chosen_signal(visit, signals))
        yield map_answer(found, card)
        yield from map_blocks(scope, found, target, ROWS_ALONE, visit.is_static)
        return
    yield from _kernel(scope, visit, target, built)
    found = signal_map(scope, target, _chosen_signal(visit, signals) if visit.given("signal") else signals[0])
    yield Heading(f"All cases on {card}", "map")
    yield Paragraph(map_answer(found, card).text)
    yield Fold("Map another signal", [signal_links([name for name in signals if name != found.metric.name], target)])
    yield from map_blocks(scope, found, target, ROWS_BELOW, visit.is_static)


def _chosen_target(scope: Scope, visit: Visit) -> str:
    usual = scope.series["target"].get(visit.given("series") or "", DEFAULT_TARGET)
    targets, resets = sorted(set(scope.series["target"])), ["series", "old", "new"]
    return visit.choose("Card", "for", targets, usual, lambda each: _card(scope, each), resets, is_exported=True)


def _card(scope: Scope, target: str) -> str:
    runners = set(scope.series["machine"][scope.series["target"] == target])
    return f"{' and '.join(sorted({card_name(scope.history, target, runner) for runner in runners}))} ({target})"


def _chosen_signal(visit: Visit, signals: list[str]) -> str:
    return visit.choose("Signal", "signal", list(OF_BUILDS), signals[0], OF_BUILDS.__getitem__)


def _signals(scope: Scope, series: list[str]) -> list[str]:
    """Those that some case has now. The first is the one to open on."""
    rows, points = [scope.history.spans[name].stop - 1 for name in series], scope.history.points
    known = [name for name in OF_BUILDS if not np.isnan(points[name].to_numpy()[rows]).all()]
    return sorted(known, key=lambda name: name != "predicted_cycles") or list(OF_BUILDS)


def _kernel(scope: Scope, visit: Visit, target: str, built: list[str]) -> Iterator[Block]:
    history, worst = scope.history, None
    if visit.given("series") not in built:
        latest = scope.values("commit", target=target)[-2:]
        pairs = matched(scope, Pick(latest[0]), Pick(latest[-1]))
        worst = worst_series(history, [pair for pair in pairs if pair.point.target == target])
    label = series_labels(scope, target).__getitem__
    series = visit.choose("Case", "series", built, worst, label, ["old", "new"])
    span = history.spans[series]
    points = history.points[["commit", "status"]].iloc[span]
    commits = points["commit"][scope.shown[span] & (points["status"] != "unsupported")].unique().tolist()
    place = commits.index(given) if (given := visit.given("new")) in commits else len(commits) - 1
    old = visit.choose("Old Triton", "old", commits[::-1], commits[max(place - 1, 0)], short)
    new = visit.choose("New Triton", "new", commits[::-1], commits[place], short)
    pairs = matched(scope, Pick(old), Pick(new))
    move = next(case_moves(scope, [pair for pair in pairs if pair.point.series == series], pairs), None)
    if not (move and move.judgement):
        yield Answer(
            " ".join([f"There is no code to show for {label(series)}.", *(move.causes if move else ())]), "warn"
        )
        return
    yield from kernel_blocks(history, move, (old, new), is_worst=series == worst)
