"""The findings of a history that people must hear about, each with what a bisection or an alert needs to know."""

import re
from typing import NamedTuple

import pandas as pd

from ..history import History
from ..history.changes import Change, Notice, Report
from ..history.changes.decisions import kind_of
from ..store.triage import LOSS

# A comparison of two Tritons shows these, so they can be bisected.
COMPARABLE = (LOSS, "wrong", "failed", "suspect")


class Trouble(NamedTuple):
    """An open loss or a broken case."""

    series: str
    case: str
    target: str
    config: str
    machine: str
    good: str | None
    bad: str
    kind: str
    # Such as "-12.0%" or "wrong".
    what: str
    cause: str
    why: str
    # Of the record that first showed it: its time, and the suite's revision.
    since: float
    revision: str

    @property
    def is_tritons(self) -> bool:
        return self.kind in COMPARABLE and "compiler" in self.cause and self.good not in (None, self.bad)

    @property
    def family(self) -> str:
        """Troubles at one Triton share an alert if they are of one family. A release or a wheel holds many changes."""
        if self.kind == "suspect":
            return self.kind
        return "" if self.kind == LOSS or re.fullmatch("[0-9a-f]{40}", self.bad) else "broken"


def troubles(history: History, report: Report, suspects: bool = False) -> list[Trouble]:
    """Broken cases first, then losses by size, and last what is only suspected."""

    def trouble(finding: Change | Notice) -> Trouble:
        before, after = (None if row is None else history.points.iloc[row] for row in finding.rows)
        assert after is not None
        if isinstance(finding, Change):
            told = [finding.size, finding.cause, " ".join(finding.remarks)]
        else:
            told = [finding.kind, _cause(before, after), finding.text]
        names = (after[column] for column in ("series", "case", "target", "config", "machine"))
        good, seen = None if before is None else before["commit"], (float(after["time"]), after["revision"])
        return Trouble._make([*names, good, after["commit"], kind_of(finding), *told, *seen])

    broken = sorted(report.broken, key=lambda notice: notice.kind not in COMPARABLE)
    losses = sorted(report.open_losses, key=lambda change: change.change)
    suspected = [notice for notice in report.notices if suspects and notice.kind == "suspect" and notice.is_open]
    return [*map(trouble, broken), *map(trouble, losses), *map(trouble, suspected)]


def _cause(before: pd.Series | None, after: pd.Series) -> str:
    if before is None:
        return "new case"
    # A case that fails has no source hash, so a new Triton is suspected until a bisection clears it.
    if before["commit"] != after["commit"]:
        return "compiler"
    is_same = all(before[column] == after[column] for column in ("code_hash", "source_hash", "revision"))
    return "unknown" if is_same and after["revision"][-1:] not in ("", "+") else "kernel"
