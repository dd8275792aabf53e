"""Changes of code in untimed series that look slower, and have done so ever since."""

from collections.abc import Iterator, Sequence
from itertools import chain, takewhile
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...compare.rules import Rules
from ...compare.verdict import Verdict
from ...core.metrics import kept_in
from .. import History
from .columns import Columns
from .lines import SeriesLine
from .model import Notice

SAME_COMPILER = "The kernel changed, not the compiler."
# Judging reads records, so only this many of a line's changes are judged.
MAX_JUDGED = 8

Rows = tuple[int, int]


class _Candidate(NamedTuple):
    # On either side of the change.
    rows: Rows
    # To judge it by, and then to hold the code before it against each later code.
    pairs: list[Rows]
    is_aside: bool


def suspects_in(history: History, columns: Columns, lines: Sequence[SeriesLine]) -> Iterator[Notice]:
    candidates = list(chain.from_iterable(_candidates(columns, line) for line in lines))
    sides = history.sides(sorted({row for each in candidates for row in chain(*each.pairs)}))
    for rows, pairs, is_aside in candidates:
        judgements = (Rules().judge(*map(sides.get, pair)) for pair in pairs)
        suspected = list(takewhile(lambda each: each and each.verdict is Verdict.SUSPECT, judgements))
        if len(suspected) == len(pairs) and (judgement := suspected[0]):
            said = [*judgement.causes[:1], *filter(None, [judgement.predicted])]
            if columns.text("commit", rows[0]) == columns.text("commit", rows[1]):
                said.insert(0, SAME_COMPILER)
            loss = judgement.predicted.size if judgement.predicted and judgement.predicted.is_loss else None
            notice = columns.notice("suspect", rows, " ".join(map(str, said)))
            yield replace(notice, aside=is_aside, predicted_loss=loss)


def _candidates(columns: Columns, line: SeriesLine) -> Iterator[_Candidate]:
    """The last change of code, and the earlier ones that made a figure worse for good. The largest are first."""
    rows = line.rows[columns.is_ok[line.rows]]
    steps = np.flatnonzero(np.diff(columns.arrays["code_hash"][rows]))
    before, after, worsening = rows[steps], rows[steps + 1], np.zeros(len(steps))
    for metric in kept_in("signals", "predicted"):
        values, sign = columns.arrays[metric.name], 1 if metric.better == "lower" else -1
        old, new = (sign * np.log1p(values[each]) for each in (before, after))
        best_since = np.fmin.accumulate(new[::-1])[::-1]
        worsening += np.nan_to_num(best_since - old).clip(0)
    worsening[-1:] = np.inf
    for at in np.argsort(-worsening)[: min(MAX_JUDGED, np.count_nonzero(worsening))]:
        ends = [after[at], *after[at + 1 :][-MAX_JUDGED:]]
        pairs = [_of_one_model(columns, rows, int(before[at]), int(end)) for end in ends]
        yield _Candidate((int(before[at]), int(after[at])), pairs, line.is_aside)


def _of_one_model(columns: Columns, rows: np.ndarray, before: int, first: int) -> Rows:
    """The latest points of the old code and of the new that one version of the model predicted, if there are any."""
    hashes, models = columns.arrays["code_hash"], columns.arrays["model"]
    predicted = rows[models[rows] >= 0]
    old, new = (predicted[hashes[predicted] == hashes[row]] for row in (before, first))
    if not len(shared := new[np.isin(models[new], models[old])]):
        return before, first
    latest = shared[np.argmax(columns.arrays["time"][shared])]
    return int(old[models[old] == models[latest]][-1]), int(latest)
