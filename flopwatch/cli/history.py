"""`flopwatch changes` and `triage`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import UserError, log
from . import options as o

if TYPE_CHECKING:
    from ..pipeline.project import Project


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
            metavar="[DIR or CSV]",
            help="A results folder, an asv results folder, or a CSV file of series,commit,seconds.",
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
        place = at or _only_open_place(project, series)
        if url or action is Verb.LINK:
            log.info("Wrote %s.", triaged.add("link", series, place, url))
        if note or action is not Verb.LINK:
            kind: Any = "note" if action is Verb.LINK else action.value
            log.info("Wrote %s.", triaged.add(kind, series, place, note))
    if as_json:
        print_json(msgspec.to_builtins(triaged.decisions))
    elif action is Verb.LIST:
        rows = (
            [f"{e.time:%Y-%m-%d}", e.author, e.action, e.series or "(all)", e.at, e.text] for e in triaged.decisions
        )
        print_table(["Date", "Who", "Verb", "Series", "At", "Note"], rows)
        if not triaged.decisions:
            log.info("Nothing has been triaged in %s. `flopwatch changes` lists what could be.", project.store.path)


def _only_open_place(project: "Project", series: str) -> str:
    from ..core.text import short
    from ..history.changes import Change, Notice, analyse
    from ..store.triage import Triage, names_match
    from .show_changes import open_history

    report = analyse(open_history(project.store.path), Triage(project.store.path), project.settings.valid_floor)
    troubles: list[Change | Notice] = [
        *report.open_losses,
        *(notice for notice in report.notices if not notice.accepted),
    ]
    places = list(dict.fromkeys(each.at for each in troubles if names_match(series, [each.series, each.case])))
    if len(places) != 1:
        found = f"has open changes at {', '.join(map(short, places))}" if places else "has no open change"
        raise UserError(f"{series or 'The history'} {found}. Name one with --at; `flopwatch changes` lists them.")
    return places[0]
