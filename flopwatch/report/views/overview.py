"""What needs attention: losses, broken cases, silent runners, and every case against every version."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...core.text import percent, short
from ...history import History
from ...history.changes import Change, Notice
from ...history.changes.notices import DAY_SECONDS, MISSED_RUNS
from . import charts
from .catalogue import Scope, with_versions

HEAT_ROWS = 40
HEAT_COLUMNS = 16


def loss_summary(change: Change) -> str:
    partly = change.remaining is not None and percent(change.remaining) != percent(change.change)
    return change.size + (f" ({percent(change.remaining)} left)" if partly else "")


def group_title(history: History, group: Sequence[Change]) -> str:
    first = group[0]
    subject = triton.subject if (triton := history.tritons.get(first.at)) else None
    cause = "" if first.cause == "unknown" else f": the {first.cause} changed"
    return (
        f"{'Triton' if history.has_records else 'Commit'} {short(first.at)}{f' ({subject})' if subject else ''}{cause}"
    )


def changes_table(scope: Scope, changes: Sequence[Change]) -> pd.DataFrame:
    rows = [
        (scope.label(c.series), short(c.at), 100 * c.change, c.kind, c.cause, c.state, " ".join(c.notes))
        for c in changes
    ]
    return pd.DataFrame(rows, columns=["Series", "At", "Throughput (%)", "Kind", "Cause", "State", "Notes"])


def notices_table(scope: Scope, notices: Sequence[Notice]) -> pd.DataFrame:
    rows = [(scope.label(notice.series), notice.kind, notice.place, notice.text) for notice in notices]
    return pd.DataFrame(rows, columns=["Series", "What", "Since", "Why"])


def stale_runners(history: History, now: float | None = None) -> dict[str, int]:
    """The days since each silent runner's last record. Other projects' dates are of commits, and say nothing."""
    last = history.points.groupby("machine", observed=True)["time"].max() if history.has_records else pd.Series()
    days = {str(name): int(((now or time.time()) - seconds) // DAY_SECONDS) for name, seconds in last.items()}
    return {name: age for name, age in days.items() if age >= MISSED_RUNS}


def recent_cells(scope: Scope, *columns: str, **equal: str) -> pd.DataFrame:
    """The last point of each series at each of the latest commits."""
    commits = scope.values("commit", **equal)[-HEAT_COLUMNS:]
    points = scope.points("series", "commit", "rank", "status", *columns, **equal)
    points = points[points["commit"].isin(commits)].drop_duplicates(["series", "commit"], keep="last")
    points = points.astype(dict.fromkeys(("series", "commit", "status"), str))
    order = {commit: place for place, commit in enumerate(commits)}
    return with_versions(points).assign(
        label=points["series"].map(scope.series["label"]), rank=points["commit"].map(order)
    )


def heat_map(scope: Scope) -> tuple[pd.DataFrame, dict[str, Any]] | None:
    """Each timed series against its own best. The ratio to the baseline leaves out the drift between runs."""
    cells = recent_cells(scope, "value", "against_baseline")
    cells = cells[cells["series"].map(scope.series["timed"]).astype(bool)]
    if cells.empty:
        return None
    against_baseline, timed = cells["against_baseline"], cells["value"] > 0
    has_baseline = (against_baseline.notna() | ~timed).groupby(cells["series"]).transform("all")
    speed = against_baseline.where(has_baseline, 1 / cells["value"]).where(timed)
    cells["shade"] = 100 * (1 - speed / speed.groupby(cells["series"]).transform("max"))
    words = cells["status"].replace({"ok": "", "unsupported": "n/a"})
    cells["text"] = np.where(timed, [f"{-loss:.0f}%" if loss >= 0.5 else "0" for loss in cells["shade"]], words)
    severity = cells["shade"].mask(cells["status"].isin(["wrong", "failed"]), 100).groupby(cells["label"]).max()
    worst = severity.sort_values(ascending=False, kind="stable").index[:HEAT_ROWS]
    cells = cells.loc[cells["label"].isin(worst), ["label", "version", "rank", "shade", "text"]]
    return cells, charts.grid(
        cells, list(worst), "Throughput below the series' best (%)", 30, scope.history.has_records
    )
