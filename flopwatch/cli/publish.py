"""`flopwatch dashboard` and `export`."""

import importlib
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import log

Folders = Annotated[
    list[Path] | None,
    typer.Option(
        "--results",
        metavar="DIR",
        help="A results folder, which can be repeated; or another tool's folder or file, or a CSV file.",
        show_default="results",
    ),
]


def dashboard(
    results: Folders = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8501,
    address: Annotated[
        str, typer.Option("--address", "--host", help="It has no login, so widen this with care.")
    ] = "localhost",
    writable: Annotated[bool, typer.Option("--writable", help="Let visitors triage changes.")] = False,
) -> None:
    """Serve the dashboard."""
    # By name, since the library imports nothing of the app that stands on it.
    importlib.import_module("flopwatch.dashboard.launch").serve(results or [], address, port, writable)


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the site.")],
    results: Folders = None,
    url: Annotated[str, typer.Option("--url", metavar="URL", help="Where it will be served, for the feed.")] = "",
) -> None:
    """Write the overview and the history as a static site, with badges and an Atom feed."""
    from ..core.text import counted
    from ..pipeline.project import Project
    from ..report.site import export as write_site
    from ..report.views.catalogue import whole_scope
    from ..store.triage import Triage
    from .show_changes import open_history

    project = Project()
    paths = results or [project.store.path]
    count = write_site(whole_scope(open_history(*paths), Triage(*paths), project.settings.valid_floor), folder, url)
    log.info("Wrote %s, with %s.", folder / "index.html", counted(count, "series"))
