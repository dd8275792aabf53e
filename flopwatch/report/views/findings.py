"""How a history's findings are ranked, worded and linked, so that every page tells of one in the same way."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.text import percent, short
from ...history import History
from ...history.changes import BROKEN, Change, Notice, Report
from ...history.changes.decisions import Finding
from .catalogue import Scope
from .links import history_link

NOTICE_WORDS = {
    "suspect": "code looks worse",
    "worse": "a metric got worse",
    "note": "possible loss",
    "unconfirmed": "unconfirmed jump",
}


class Attention(NamedTuple):
    """What is open, with the worst first in each list."""

    wrong: list[Notice]
    # Failed, or no longer supported, checked or timed.
    failing: list[Notice]
    measured: list[Change]
    predicted: list[Notice]
    # Untimed code that looks worse, with no predicted loss that is beyond the model's error.
    suspected: list[Notice]

    @property
    def ranked(self) -> list[Finding]:
        return [*self.wrong, *self.failing, *self.measured, *self.predicted, *self.suspected]


def attention(report: Report) -> Attention:
    broken = sorted(report.broken, key=lambda notice: BROKEN.index(notice.kind))
    suspects = [notice for notice in report.notices if notice.kind == "suspect" and notice.is_open]
    return Attention(
        [notice for notice in broken if notice.kind == "wrong"],
        [notice for notice in broken if notice.kind != "wrong"],
        sorted(report.open_losses, key=loss_today),
        sorted((notice for notice in suspects if notice.predicted_loss), key=loss_today),
        [notice for notice in suspects if not notice.predicted_loss],
    )


def loss_today(finding: Finding) -> float:
    """Of throughput, as a negative fraction. It is 0 for a finding without a size."""
    return (finding.remaining or finding.change) if isinstance(finding, Change) else finding.predicted_loss or 0


def in_brief(finding: Finding) -> str:
    """Such as "-8.5% (-2.8% left)", "predicted -22.7%" or "wrong"."""
    if isinstance(finding, Change):
        is_partly_mended = finding.remaining is not None and percent(finding.remaining) != percent(finding.change)
        return finding.size + f" ({percent(finding.remaining)} left)" * is_partly_mended
    if finding.predicted_loss:
        return f"predicted {percent(finding.predicted_loss)}"
    return NOTICE_WORDS.get(finding.kind, finding.kind)


def state_of(finding: Finding) -> str:
    if isinstance(finding, Notice):
        return "accepted" if finding.accepted else "not followed" if finding.aside else "open"
    said = {"aside": "not followed", "recovered": f"recovered at {short(finding.recovered_at or '')}"}
    return said.get(finding.state, finding.state)


def is_gain(finding: Finding) -> bool:
    return isinstance(finding, Change) and finding.change > 0


def cause_of(change: Change) -> str:
    """A clause, or nothing where the history does not tell."""
    said = {"unknown": "", "autotuner": "the autotuner picked another configuration"}
    return said.get(change.cause, f"the {change.cause} changed")


def version_name(history: History, commit: str) -> str:
    return f"{'Triton' if history.has_records else 'commit'} {short(commit)}"


def subject_of(history: History, commit: str) -> str:
    return (triton.subject or "") if (triton := history.tritons.get(commit)) else ""


def point_key(commit: str, file: str) -> str:
    return f"{commit}@{Path(file).stem}" if file else commit


def point_link(history: History, row: int) -> str:
    series, commit, file = (history.points[column].array[row] for column in ("series", "commit", "file"))
    return history_link(series, point_key(commit, file if history.has_records else ""))


def spells(scope: Scope, status: str) -> pd.DataFrame:
    """A row for each series that ever had that status: its `commits`, the last `row` with it, and the `next` one."""
    points = scope.history.points
    rows = np.flatnonzero((points["status"] == status).to_numpy() & scope.shown)
    found = pd.DataFrame({column: points[column].array[rows].astype(str) for column in ("series", "commit")})
    table = found.assign(row=rows).groupby("series").agg(commits=("commit", "unique"), row=("row", "max"))
    return table.assign(next=[_after(scope.followed(str(name)), row) for name, row in table["row"].items()])


def _after(line: np.ndarray, row: int) -> int:
    """-1 if the row is the line's last, or not on it."""
    later = line[1:][line[:-1] == row]
    return int(later[0]) if len(later) else -1


def findings_table(scope: Scope, findings: list[Finding]) -> pd.DataFrame:
    def row(finding: Finding) -> tuple[object, ...]:
        told: tuple[object, ...]
        if isinstance(finding, Change):
            told = finding.kind, 100 * finding.change, None, cause_of(finding)
        else:
            told = finding.kind, None, finding.predicted_loss and 100 * finding.predicted_loss, finding.text
        said = " ".join((*finding.notes, *finding.links))
        return scope.label(finding.series), short(finding.at), *told, state_of(finding), said

    columns = ["Series", "At", "Kind", "Throughput (%)", "Predicted (%)", "Cause", "State", "Notes"]
    return pd.DataFrame(map(row, findings), columns=columns)
