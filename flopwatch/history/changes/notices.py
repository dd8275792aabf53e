"""Series that are wrong, fail, have lost their support, check or timing, are worse in a metric, or have stopped."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from ...core.metrics import METRICS
from .. import History
from .columns import Columns
from .lines import SeriesLine
from .model import Notice
from .suspects import suspects_in

DAY_SECONDS = 86_400
# A series has stopped when its machine has gone on without it for this many of its usual intervals, and days.
MISSED_RUNS = 3
# One run without a check or a sound timing may be a busy night.
SILENT_RUNS = 2


def notices_in(history: History, columns: Columns, lines: Mapping[str, Sequence[SeriesLine]]) -> list[Notice]:
    newest = history.points["time"].groupby(history.points["machine"], observed=True).max()
    notices, untimed = [], []
    for name, span in history.spans.items():
        last = int(lines[name][0].rows[-1])
        if _has_stopped(columns, span, newest[columns.text("machine", last)]):
            if columns.text("status", last) != "unsupported":
                notices.append(columns.notice("stopped", (None, last), "It has no results since."))
            continue
        for line in lines[name]:
            notices += (replace(notice, aside=line.is_aside) for notice in _state_of(columns, line))
            if history.has_records and columns.is_ok[line.rows[-1]] and not columns.arrays["value"][line.rows[-1]] > 0:
                untimed.append(line)
    return sorted([*notices, *suspects_in(history, columns, untimed)], key=lambda notice: notice.rows[1])


def _state_of(columns: Columns, line: SeriesLine) -> Iterator[Notice]:
    rows, last = line.rows, int(line.rows[-1])
    status, reason = columns.text("status", last), columns.text("reason", last)
    statuses, codes = columns.arrays["status"][rows], columns.arrays["code_hash"][rows]
    start = max(_streak(statuses == statuses[-1]), line.has_fork)
    if status in ("wrong", "failed"):
        notice = columns.notice(status, _around(rows, start), reason or "It has no result.")
        yield replace(notice, code_row=int(rows[max(start, _streak(codes == codes[-1]))]))
    elif not columns.has_records:
        return
    elif status == "ok":
        yield from _silence(columns, rows)
        yield from _worse_metrics(columns, rows)
    elif columns.is_ok[rows].any() or (codes >= 0).any():
        yield columns.notice(status, _around(rows, start), f"It could be built before. {reason}".strip())


def _silence(columns: Columns, rows: np.ndarray) -> Iterator[Notice]:
    """A case that was checked, or timed, and has not been for some runs now."""
    for kind, was_done in (("unchecked", columns.arrays["checked"][rows] >= 0), ("untimed", columns.is_sound[rows])):
        start = _streak(columns.is_ok[rows] & ~was_done)
        if was_done[:start].any() and (runs := len(np.unique(columns.arrays["time"][rows[start:]]))) >= SILENT_RUNS:
            marks = columns.text("marks", rows[-1]) if kind == "untimed" else ""
            why = f"Its timing is marked {marks}." if marks else columns.text("reason", rows[-1])
            yield columns.notice(kind, _around(rows, start), f"It has gone {kind} for {runs} runs. {why}".strip())
            return


def _worse_metrics(columns: Columns, rows: np.ndarray) -> Iterator[Notice]:
    """Today's value against the latest that it is alarmingly worse than, so that a creep counts as a step does."""
    for metric in (metric for metric in METRICS.values() if metric.alert):
        known = rows[np.isfinite(columns.arrays[metric.name][rows])]
        values = columns.arrays[metric.name][known]
        if len(better := np.flatnonzero(metric.alerts(values[:-1], values[-1:]))):
            before, first = known[better[-1] : better[-1] + 2].tolist()
            yield columns.notice("worse", (before, first), metric.describe_change(values[better[-1]], values[-1]))


def _streak(holds: np.ndarray) -> int:
    """From where on it holds without a break."""
    breaks = np.flatnonzero(~holds)
    return int(breaks[-1]) + 1 if len(breaks) else 0


def _around(rows: np.ndarray, at: int) -> tuple[int | None, int]:
    return int(rows[at - 1]) if at else None, int(rows[at])


def _has_stopped(columns: Columns, span: slice, newest: float) -> bool:
    times = np.unique(columns.arrays["time"][span])
    if np.isnan(newest):
        return _left_behind(columns, span)
    return len(times) > 1 and newest - times[-1] > MISSED_RUNS * max(DAY_SECONDS, float(np.median(np.diff(times))))


def _left_behind(columns: Columns, span: slice) -> bool:
    """Without dates: most series that have this one's last commit go on for several more."""
    return columns.points_after[columns.arrays["commit"][span.stop - 1]] > MISSED_RUNS
