"""The Atom feed: an entry for each commit at which something was lost or broke, with what is still open first."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import NamedTuple

from ...core.files import digest
from ...history.changes import BROKEN, Change
from ...history.changes.decisions import Finding
from ..views.catalogue import Scope
from ..views.findings import attention, cause_of, in_brief, state_of, subject_of, version_name
from .places import page_of

MAX_ENTRIES = 100


class FeedEntry(NamedTuple):
    id: str
    title: str
    updated: str
    page: str
    lines: list[str]
    is_open: bool


def entries(scope: Scope) -> list[FeedEntry]:
    report = scope.report
    told: list[Finding] = [notice for notice in report.notices if notice.kind in BROKEN or notice.predicted_loss]
    told += sorted((change for change in report.changes if change.change < 0), key=lambda change: change.change)
    urgency = {id(finding): rank for rank, finding in enumerate(attention(report).ranked)}
    groups = defaultdict(list)
    for finding in sorted(told, key=lambda finding: urgency.get(id(finding), len(urgency))):
        groups[f"{finding.at} {finding.cause if isinstance(finding, Change) else finding.kind}"].append(finding)
    made = [_entry(scope, key, group) for key, group in groups.items()]
    return sorted(made, key=lambda entry: (entry.is_open, entry.updated), reverse=True)[:MAX_ENTRIES]


def instant(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def _entry(scope: Scope, key: str, group: list[Finding]) -> FeedEntry:
    history, first = scope.history, group[0]
    named, subject = version_name(history, first.at), subject_of(history, first.at)
    what = cause_of(first) if isinstance(first, Change) else "predicted loss" if first.predicted_loss else first.kind
    is_open = state_of(first) == "open"
    title = f"{named[0].upper()}{named[1:]}{f' ({subject})' * bool(subject)}{f': {what}' * bool(what)}"
    return FeedEntry(
        digest(key.encode()),
        title if is_open else f"{title} (no longer open)",
        instant(history.points["time"].iloc[[finding.rows[1] for finding in group]].fillna(0).min()),
        f"series/{page_of(first.series)}.html",
        [_line(scope, finding) for finding in group],
        is_open,
    )


def _line(scope: Scope, finding: Finding) -> str:
    why = [] if isinstance(finding, Change) else [finding.text]
    return " ".join([f"{in_brief(finding)} {scope.label(finding.series)} ({state_of(finding)})", *why, *finding.links])
