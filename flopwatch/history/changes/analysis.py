"""A whole history's changes and notices, with what people have said about them."""

from contextlib import suppress
from dataclasses import replace as replace_field

import numpy as np
from msgspec.structs import replace

from ...compare.rules import Rules, causes_of
from ...compare.verdict import Judgement, Verdict
from ...core import cache
from ...core.files import digest_of, digest_sources
from ...core.settings import DEFAULT_FLOOR
from ...store.triage import Triage
from .. import History
from .model import Change, Notice, Report
from .notices import notices_in
from .points import Columns, Points
from .series import changes_in

DETECTOR_SOURCES = ("history/**/*.py", "compare/*.py", "targets/*.py", "core/metrics.py")
MACHINE_CAUSE = "The machine changed: the same code, or the vendor's baseline, moved as well. See the runner's clocks."


def analyse(history: History, triage: Triage | None = None, floor: float = DEFAULT_FLOOR) -> Report:
    key = digest_of(history.stamp, floor, digest_sources(*DETECTOR_SOURCES))
    if (report := cache.recall("changes", key, Report)) is None:
        report = _detect(history, floor)
        with suppress(OSError):
            cache.remember("changes", key, report)
    if not (triage and triage.decisions):
        return report
    return Report([_triaged(c, triage) for c in report.changes], [_excused(n, triage) for n in report.notices])


def explain(history: History, change: Change) -> Judgement | None:
    """The two sides of a change, with its causes. None if the history has no records to read them from."""
    old, new = map(history.side, change.rows)
    if not (old and new and (judgement := Rules().judge(old, new))):
        return None
    verdict = Verdict.SLOWER if change.change < 0 else Verdict.FASTER
    causes = (MACHINE_CAUSE,) if change.cause == "machine" else causes_of(verdict, old, new, judgement.stage)
    return replace_field(
        judgement, verdict=verdict, change=change.change, interval=change.interval, causes=causes, notes=()
    )


def _detect(history: History, floor: float) -> Report:
    columns, changes = Columns(history), []
    for name, span in history.spans.items():
        own_floor = columns.arrays["floor"][span.stop - 1]
        changes += changes_in(name, Points(columns, span), floor if np.isnan(own_floor) else float(own_floor))
    return Report(changes, notices_in(history, columns))


def _triaged(change: Change, triage: Triage) -> Change:
    standing = triage.standing([change.series, change.case], [change.at, change.code_hash])
    state = "accepted" if standing.accepted and change.state == "open" else change.state
    return replace(change, state=state, notes=tuple(standing.notes), links=tuple(standing.links))


def _excused(notice: Notice, triage: Triage) -> Notice:
    return replace(notice, accepted=triage.standing([notice.series, notice.case], [notice.at]).accepted)
