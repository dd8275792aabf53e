"""`flopwatch changes` and `triage`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import UserError, log
from . import options as o

if TYPE_CHECKING:
    from ..history import History
    from ..history.changes.decisions import Finding
    from ..pipeline.project import Project
    from ..store.triage import Triage

MAX_NAMED = 20


class Verb(StrEnum):
    LIST = "list"
    ACCEPT = "accept"
    REOPEN = "reopen"
    NOTE = "note"
    LINK = "link"


def changes(
    source: Annotated[
        Path | None,
        typer.Argument(
            metavar="[DIR or FILE]",
            help="A results folder, or another tool's history: asv's, a CSV file, and more. "
            "See docs/reference/other-histories.md.",
            show_default="--results",
        ),
    ] = None,
    results: o.Results = None,
    patterns: o.Patterns = None,
    targets: o.Targets = None,
    configs: o.Configs = None,
    floor: o.Floor = None,
    everything: Annotated[bool, typer.Option("--all", help="Also show gains and settled losses.")] = False,
    as_json: o.AsJson = False,
) -> None:
    """Find the steps and the creep in a history, and say what changed."""
    from ..history.changes import analyse
    from ..pipeline.project import Project
    from ..store.triage import Triage
    from .show_changes import narrowed, open_history, show_changes

    project = Project(results=results, floor=floor)
    path = source or project.store.path
    history = open_history(path)
    triage = Triage(*([path] if path.is_dir() else []), *([project.store.path] if results or path.is_file() else []))
    report = narrowed(analyse(history, triage, project.settings.valid_floor), history, patterns, targets, configs)
    raise typer.Exit(show_changes(history, report, as_json, everything))


def triage(
    action: Annotated[Verb, typer.Argument(case_sensitive=False, help="What to do.")] = Verb.LIST,
    series: Annotated[
        str, typer.Argument(help="A series, a case, or the start of its name up to a '/'.", show_default="all")
    ] = "",
    at: Annotated[
        str | None,
        typer.Option(
            metavar="COMMIT", help="The commit, release or code hash of the change.", show_default="its open change"
        ),
    ] = None,
    note: Annotated[str, typer.Option("--note", "-m", metavar="TEXT", help="Why, or what others should know.")] = "",
    kind: Annotated[
        str | None,
        typer.Option("--kind", metavar="KIND", help="Only findings of this kind, such as 'loss' or 'wrong'."),
    ] = None,
    url: Annotated[str, typer.Option("--url", metavar="URL", help="The issue or pull request to link.")] = "",
    results: o.Results = None,
    as_json: o.AsJson = False,
) -> None:
    """Accept, reopen, annotate or link a change. An accepted change stops alerting. Commit what it writes."""
    import msgspec

    from ..pipeline.project import Project
    from ..store.triage import Triage
    from .console import print_json, print_table

    project = Project(results=results)
    triaged = Triage(project.store.path)
    if action is not Verb.LIST:
        place = at.strip() if at else _only_open_place(project, series, kind)
        if url or action is Verb.LINK:
            log.info("Wrote %s.", triaged.add("link", series, place, url))
        if action is Verb.ACCEPT or (action is Verb.REOPEN and kind):
            log.info("Wrote %s.", _decide(project, triaged, action, series, place, kind, note))
        elif note or action is not Verb.LINK:
            log.info("Wrote %s.", triaged.add("reopen" if action is Verb.REOPEN else "note", series, place, note))
    if as_json:
        print_json(msgspec.to_builtins(triaged.decisions))
    elif action is Verb.LIST:
        rows = (
            [f"{e.time:%Y-%m-%d}", e.author, e.action, e.series or "(all)", e.at, e.text] for e in triaged.decisions
        )
        print_table(["Date", "Who", "Verb", "Series", "At", "Note"], rows)
        if not triaged.decisions:
            log.info("Nothing has been triaged in %s. `flopwatch changes` lists what could be.", project.store.path)


def _decide(
    project: "Project", triaged: "Triage", verb: Verb, series: str, at: str, kind: str | None, note: str
) -> Path:
    from ..core.text import short
    from ..history.changes.decisions import decide, kind_of, places_of
    from ..history.records import read_records
    from ..store.triage import is_at

    history = read_records([project.store.path])
    findings = _unsettled(project, history, series, kind)
    meant = [finding for finding in findings if is_at(at, places_of(history, finding))]
    if kind and not meant:
        raise UserError(f"Nothing of the kind {kind!r} stands at {short(at)}. `flopwatch changes --all` lists all.")
    for finding in meant[:MAX_NAMED]:
        log.info("This covers %s: %s at %s.", finding.series, kind_of(finding), short(finding.at))
    if meant[MAX_NAMED:]:
        log.info("It covers %d more.", len(meant) - MAX_NAMED)
    return decide(triaged, history, "accept" if verb is Verb.ACCEPT else "reopen", series, at, note, meant)


def _only_open_place(project: "Project", series: str, kind: str | None) -> str:
    from ..core.text import short
    from ..history.changes import Change
    from .show_changes import open_history

    findings = _unsettled(project, open_history(project.store.path), series, kind)
    standing = (each for each in findings if (each.state == "open" if isinstance(each, Change) else each.is_open))
    places = list(dict.fromkeys(each.at for each in standing))
    if len(places) != 1:
        found = f"has open changes at {', '.join(map(short, places))}" if places else "has no open change"
        raise UserError(f"{series or 'The history'} {found}. Name one with --at; `flopwatch changes` lists them.")
    return places[0]


def _unsettled(project: "Project", history: "History", series: str, kind: str | None) -> list["Finding"]:
    """The losses that are not made good, and the notices that can be accepted."""
    from ..history.changes import analyse
    from ..history.changes.decisions import kind_of
    from ..store.triage import Triage, names_match

    report = analyse(history, Triage(project.store.path), project.settings.valid_floor)
    findings: list[Finding] = [
        *(change for change in report.changes if change.state not in ("gain", "recovered")),
        *(notice for notice in report.notices if notice.kind != "unconfirmed"),
    ]
    named = (each for each in findings if names_match(series, [each.series, each.case]))
    return [each for each in named if kind is None or kind_of(each) == kind.lower()]
