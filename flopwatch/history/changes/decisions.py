"""Holds a history's findings against what people have decided, and ties a new decision to its findings."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from ...store.triage import LOSS, SLOWER_KINDS, Action, Occurrence, Standing, Triage
from .. import History
from .model import Change, Notice, Report

Finding = Change | Notice


def triaged(history: History, report: Report, triage: Triage) -> Report:
    def standing(finding: Finding) -> Standing:
        # Other projects' data has one point for each commit, and its dates are not those of the runs.
        occurrence = cache(partial(occurrence_of, history, finding)) if history.has_records else None
        return triage.standing([finding.series, finding.case], places_of(history, finding), occurrence)

    def change_with(change: Change, said: Standing) -> Change:
        state = "accepted" if said.accepted and change.state in ("open", "aside") else change.state
        return replace(change, state=state, notes=tuple(said.notes), links=tuple(said.links))

    def notice_with(notice: Notice, said: Standing) -> Notice:
        return replace(notice, accepted=said.accepted, notes=tuple(said.notes), links=tuple(said.links))

    return Report(
        [change_with(change, standing(change)) for change in report.changes],
        [notice_with(notice, standing(notice)) for notice in report.notices],
    )


def decide(
    triage: Triage, history: History, action: Action, series: str, at: str, text: str, findings: Sequence[Finding]
) -> Path:
    """An acceptance, or a reopening, of these findings and of none that comes later."""
    if not history.has_records or history.points.empty:
        return triage.add(action, series, at, text)
    occurrences = (occurrence_of(history, finding) for finding in findings)
    return triage.add(action, series, at, text, occurrences, datetime.fromtimestamp(history.points["time"].max(), UTC))


def kind_of(finding: Finding) -> str:
    return LOSS if isinstance(finding, Change) else finding.kind


def places_of(history: History, finding: Finding) -> list[str]:
    """What --at may name it by. The gate accepts slower code by its hash."""
    if isinstance(finding, Change):
        return [finding.at, finding.code_hash]
    return [finding.at, *[history.points["code_hash"].iat[finding.rows[1]]] * (finding.kind in SLOWER_KINDS)]


def occurrence_of(history: History, finding: Finding) -> Occurrence:
    before, row = finding.rows
    row = row if isinstance(finding, Change) or finding.code_row is None else finding.code_row
    codes, ranks = history.points["code_hash"], history.points["rank"]
    return Occurrence(
        kind_of(finding),
        codes.iat[row],
        datetime.fromtimestamp(history.points["time"].iat[row], UTC),
        is_first_run=row == history.spans[finding.series].start or ranks.iat[row - 1] != ranks.iat[row],
        is_new_code=kind_of(finding) in SLOWER_KINDS and before is not None and codes.iat[before] != codes.iat[row],
    )
