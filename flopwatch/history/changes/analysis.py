"""A whole history's changes and notices, with what people have said about them."""

from contextlib import suppress
from dataclasses import replace as replace_field

from msgspec.structs import replace

from ...compare.explanation import explained
from ...compare.verdict import Judgement, Verdict
from ...core import cache
from ...core.files import digest_of, digest_sources
from ...core.settings import DEFAULT_FLOOR
from ...measure.weighing import floor_of
from ...store.triage import Triage
from .. import History
from ..index import WEIGHING_SOURCES
from .columns import Columns
from .decisions import triaged
from .lines import Lines
from .model import Change, Notice, Report
from .notices import notices_in
from .points import Points
from .remarks import minor_losses, unconfirmed_jump
from .series import changes_in

DETECTOR_SOURCES = (
    *("history/**/*.py", "compare/*.py", "predict/trust.py", "targets/*.py", "core/metrics.py"),
    "tritons/order.py",
    *WEIGHING_SOURCES,
)
MACHINE_CAUSE = "The machine changed: the same code, or the vendor's baseline, moved as well. See the runner's clocks."


def analyse(history: History, triage: Triage | None = None, floor: float = DEFAULT_FLOOR) -> Report:
    key = digest_of(history.stamp, floor, digest_sources(*DETECTOR_SOURCES))
    if (report := cache.recall("changes", key, Report)) is None:
        report = _detect(history, floor)
        with suppress(OSError):
            cache.remember("changes", key, report)
    return triaged(history, report, triage) if triage and triage.decisions else report


def explain(history: History, change: Change) -> Judgement | None:
    """The two sides of a change, with its causes. None if the history has no records to read them from."""
    old, new = map(history.side, change.rows)
    if not (old and new):
        return None
    verdict = Verdict.SLOWER if change.change < 0 else Verdict.FASTER
    figures = change.figure, change.paired_change, change.sustained_change
    judgement = Judgement(verdict, old, new, change.change, change.interval, *figures, notes=tuple(change.remarks))
    judgement = explained(judgement, DEFAULT_FLOOR)
    return replace_field(judgement, causes=(MACHINE_CAUSE,)) if change.cause == "machine" else judgement


def _detect(history: History, usual_floor: float) -> Report:
    columns, changes, remarks = Columns(history), list[Change](), list[Notice]()
    lines = Lines(history, columns).by_series()
    for name, span in history.spans.items():
        for line in lines[name]:
            own_floor, native = (float(columns.arrays[column][line.rows[-1]]) for column in ("floor", "native"))
            floor = floor_of(usual_floor, own_floor if own_floor > 0 else None, native > 0)
            found = changes_in(name, points := Points(columns, span, line.rows), floor)
            changes += (replace(c, state="aside") if c.state == "open" and line.is_aside else c for c in found)
            if not line.is_aside:
                losses = {change.at for change in found if change.change < 0}
                remarks += (note for note in minor_losses(columns, points, floor) if note.at not in losses)
                remarks += unconfirmed_jump(columns, points, found, floor)
        history.release()
    return Report(changes, notices_in(history, columns, lines) + remarks)
