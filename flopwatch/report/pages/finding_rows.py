"""Findings as the rows of a table."""

from collections.abc import Sequence

from ...core.text import short
from ...history import History
from ...history.changes import BROKEN, Change
from ...history.changes.decisions import Finding
from ...store.triage import is_web_address
from ..views.catalogue import Scope
from ..views.findings import cause_of, in_brief, is_gain, point_link, state_of, subject_of
from .blocks import Block, Cell, Paragraph, Rows, Tone

MAX_ROWS = 100


def tone_of(finding: Finding) -> Tone:
    if is_gain(finding):
        return "good"
    if state_of(finding) != "open":
        return "quiet"
    return "bad" if isinstance(finding, Change) or finding.kind in BROKEN else "warn"


def finding_rows(scope: Scope, findings: Sequence[Finding], shown: int = 8) -> list[Block]:
    """Each row leads to its point in the series' history."""
    history, listed = scope.history, findings[:MAX_ROWS]
    rows = [
        [Cell(scope.label(each.series), point_link(history, each.rows[1])), *story_cells(history, each)]
        for each in listed
    ]
    rest = Paragraph(f"These are the first {MAX_ROWS} of {len(findings):,}. The table at the end has all.", "quiet")
    return [Rows(["Series", "Finding", "Since", "Why"], rows, shown), *[rest] * (len(findings) > MAX_ROWS)]


def story_cells(history: History, finding: Finding) -> list[Cell]:
    """What it is, since when, and why, with the latest link that people have given it."""
    why = _sentence(cause_of(finding)) if isinstance(finding, Change) else finding.text
    url = next(filter(is_web_address, reversed(finding.links)), "")
    state = state_of(finding)
    return [
        Cell(in_brief(finding), tone=tone_of(finding), remark="" if state in ("open", "gain") else state),
        Cell(short(finding.at), remark=subject_of(history, finding.at)),
        Cell(f"{why} {url}".strip(), url, remark=" ".join(finding.notes[-1:])),
    ]


def _sentence(clause: str) -> str:
    return clause and f"{clause.capitalize()}."
