"""Series that are wrong, fail, look worse without having been timed, or have stopped."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from ..history import History
from ..history.table import SIGNALS
from ..judge.causes import findings
from ..judge.side import Side
from ..schema import Machine, Result, Signals
from .model import Notice
from .points import Columns

DAY_SECONDS = 86_400
# A series has stopped when its machine has gone on without it for this many of its usual intervals, and days.
MISSED_RUNS = 3


def notices_in(history: History, columns: Columns) -> Iterator[Notice]:
    points = history.points
    newest = points.groupby("machine", observed=True)["time"].transform("max").to_numpy()
    for name, span in history.spans.items():
        rows = columns.in_order(np.arange(span.start, span.stop))
        last = int(rows[-1])
        status, before, first, kind, text = columns.text("status", last), None, last, "", None
        if _has_stopped(columns, span, newest[last]) and status != "unsupported":
            kind, text = "stopped", "It has no results since."
        elif status in ("wrong", "failed"):
            before, first = _last_change(columns.arrays["status"], rows)
            kind, text = status, columns.text("reason", last) or "It has no result."
        elif history.is_native and status == "ok" and not columns.arrays["value"][last] > 0:
            before, first = _last_change(columns.arrays["code_hash"], rows)
            kind, text = "suspect", None if before is None else _suspicion(columns, before, first)
        if text:
            at, case = columns.text("commit", first), columns.text("case", last)
            yield Notice(series=name, kind=cast(Any, kind), at=at, text=text, case=case, rows=(before, first))


def _last_change(values: np.ndarray, rows: np.ndarray) -> tuple[int | None, int]:
    """The rows on either side of the last change of value."""
    others = np.flatnonzero(values[rows] != values[rows[-1]])
    return (int(rows[others[-1]]), int(rows[others[-1] + 1])) if len(others) else (None, int(rows[0]))


def _has_stopped(columns: Columns, span: slice, newest: float) -> bool:
    times = np.unique(columns.arrays["time"][span])
    if np.isnan(newest):
        return _left_behind(columns, span)
    return len(times) > 1 and newest - times[-1] > MISSED_RUNS * max(DAY_SECONDS, float(np.median(np.diff(times))))


def _left_behind(columns: Columns, span: slice) -> bool:
    """Without dates: most series that have this one's last commit go on for several more."""
    return columns.points_after[columns.arrays["commit"][span.stop - 1]] > MISSED_RUNS


def _suspicion(columns: Columns, before: int, after: int) -> str | None:
    old, new = (_from_signals(columns, row) for row in (before, after))
    return next((str(finding) for finding in findings(old, new) if finding.costly), None)


def _from_signals(columns: Columns, row: int) -> Side:
    """Enough of a side for the rules that need no more than the table holds. Occupancy is not among them."""
    known = {name: int(value) for name in SIGNALS if name != "occupancy" and (value := columns.arrays[name][row]) >= 0}
    signals = Signals(**known) if "registers" in known else None
    result = Result(case="", target=columns.text("target", row), triton="", status="ok", signals=signals)
    return Side(result, "", Machine(name="", host=""))
