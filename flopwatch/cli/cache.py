"""`flopwatch cache`: see and prune the cache."""

import json
from collections import Counter
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import UserError
from .options import AsJson

if TYPE_CHECKING:
    from ..core.pruning import Item

app = typer.Typer()


@app.callback(invoke_without_command=True)
def show(context: typer.Context, as_json: AsJson = False) -> None:
    """Show what the cache holds, or prune it. FLOPWATCH_CACHE moves it."""
    if context.invoked_subcommand:
        return
    from rich.console import Console
    from rich.table import Column, Table

    from ..core import cache
    from ..core.pruning import contents, format_size

    items = contents()
    kinds = _by_kind(items)
    tritons = [item for item in reversed(items) if item.kind == "tritons"]
    total = sum(item.bytes for item in items)
    if as_json:
        found = {"path": str(cache.root()), "bytes": total, "kinds": kinds, "tritons": list(map(_row, tritons))}
        print(json.dumps(found, indent=2))
        return
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(f"{cache.root()} holds {format_size(total)}.", soft_wrap=True)
    sizes = Table("Kind", Column("Entries", justify="right"), Column("Size", justify="right"), box=None)
    for kind in kinds:
        sizes.add_row(kind["kind"], str(kind["entries"]), format_size(kind["bytes"]))
    builds = Table("Triton", Column("Size", justify="right"), "Last used", box=None)
    for item in tritons:
        builds.add_row(item.title, format_size(item.bytes), f"{datetime.fromtimestamp(item.last_used):%Y-%m-%d %H:%M}")
    for table in (sizes, builds):
        if table.row_count:
            console.print("", table)


@app.command()
def prune(
    context: typer.Context,
    older_than: Annotated[float | None, typer.Option(metavar="DAYS", help="Remove what lay unused this long.")] = None,
    max_size: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Remove the least recently used until the rest fits, as in 20G.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Remove everything.")] = False,
    as_json: AsJson = False,
) -> None:
    """Remove entries from the cache. A Triton that a running flopwatch uses stays."""
    from ..core import pruning

    if older_than is None and max_size is None and not everything:
        raise UserError("Say what to remove: --older-than DAYS, --max-size SIZE or --all.")
    max_bytes = None if max_size is None else pruning.parse_size(max_size)
    pruned = pruning.prune(older_than, 0 if everything else max_bytes)
    freed = sum(item.bytes for item in pruned.removed)
    if as_json or (context.parent and context.parent.params["as_json"]):
        done = {"freed": freed, "bytes": pruned.bytes_left, "removed": _by_kind(pruned.removed)}
        print(json.dumps({**done, "in_use": list(map(_row, pruned.in_use))}, indent=2))
        return
    print(f"Freed {pruning.format_size(freed)}; {pruning.format_size(pruned.bytes_left)} left.")
    for item in pruned.in_use:
        print(f"Kept {item.title or item.path}: it is in use.")


def _by_kind(items: "list[Item]") -> list[dict[str, Any]]:
    entries = Counter(item.kind for item in items)
    sizes = {kind: sum(item.bytes for item in items if item.kind == kind) for kind in entries}
    return [{"kind": kind, "entries": entries[kind], "bytes": size} for kind, size in Counter(sizes).most_common()]


def _row(item: "Item") -> dict[str, Any]:
    last_used = datetime.fromtimestamp(item.last_used, UTC).isoformat(timespec="seconds")
    return {"name": item.title, "path": str(item.path), "bytes": item.bytes, "last_used": last_used}
