"""Writes the pages, the badges and the feed."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import vl_convert

from ...core.errors import UserError
from ...core.files import digest, write_atomically
from ...core.text import printable, short
from ...history.changes import Change, by_commit
from ...store.triage import is_web_address
from ..views import overview
from ..views.catalogue import Scope
from ..views.charts import Spec
from ..views.timeline import Timeline, detail

MARK = ".flopwatch-site"
FEED_ENTRIES = 100
EXPLAINED_CHANGES = 10
CHART_PIXELS = 820
# The average width of a character of the badges' font.
CHARACTER_PIXELS = 6.5
GOOD, BAD, PLAIN = "#00795a", "#b34700", "#0065a3"

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
)


def export(scope: Scope, folder: Path, url: str = "") -> int:
    """Returns the number of series. `url` is where the site will be served, for the feed's links."""
    if folder.exists() and not (folder.is_dir() and ((folder / MARK).exists() or not _visible_files(folder))):
        raise UserError(f"{folder} holds other files. Name an empty or new folder, or one that an export wrote.")
    if url and not is_web_address(url):
        raise UserError(
            f"--url takes the address that the site will have, such as https://example.org/perf, not {url!r}."
        )
    write_atomically(folder / MARK, b"Written by `flopwatch export`, which replaces what is here.\n")
    written = set()

    def write(name: str, template: str, **values: Any) -> None:
        text = _templates.get_template(template).render(
            scope=scope, page=page_of, short=short, overview=overview, **values
        )
        write_atomically(folder / name, text.encode())
        written.add(folder / name)

    def draw(name: str, rows: pd.DataFrame, spec: Spec) -> str:
        whole = spec | {
            "width": CHART_PIXELS,
            "data": {"values": json.loads(rows.to_json(orient="records", double_precision=15))},
        }
        write_atomically(folder / name, vl_convert.vegalite_to_svg(_cleaned(whole), allowed_base_urls=[]).encode())
        written.add(folder / name)
        return name

    def badge(name: str, label: str, value: str, colour: str) -> None:
        left, right = (round(CHARACTER_PIXELS * len(text)) + 12 for text in (label, value))
        write(f"badges/{name}.svg", "badge.svg", label=label, value=value, colour=colour, left=left, right=right)

    for series in scope.series.index:
        timeline = Timeline(scope, series)
        metric, name = timeline.metrics()[0], page_of(series)
        table = timeline.table(metric)
        if (table["status"] == "unsupported").all():
            continue
        draw(f"series/{name}.svg", table, timeline.chart(table, metric))
        details = [detail(timeline, change.rows[1]) for change in timeline.changes[::-1][:EXPLAINED_CHANGES]]
        write(
            f"series/{name}.html",
            "series.html",
            series=series,
            title=timeline.title(metric),
            details=details,
            table=table,
        )
        last, is_slow = table.iloc[-1], any(change.state == "open" for change in timeline.changes)
        value = f"{last['y']:.4g}" if last["status"] == "ok" and pd.notna(last["y"]) else last["status"]
        badge(name, timeline.title(metric), value, BAD if is_slow or last["status"] != "ok" else PLAIN)

    shown = [series for series in scope.series.index if folder / f"series/{page_of(series)}.html" in written]
    losses, notices = scope.report.open_losses, [notice for notice in scope.report.notices if not notice.accepted]
    broken = len(scope.report.broken)
    badge("regressions", "open regressions", str(len(losses)), BAD if losses else GOOD)
    badge("failing", "wrong or failing", str(broken), BAD if broken else GOOD)
    heat_map = overview.heat_map(scope) if shown else None
    chart = heat_map and draw("series/heat-map.svg", *heat_map)
    write("index.html", "index.html", groups=by_commit(losses), notices=notices, heat_map=chart, shown=shown)
    entries = sorted(_feed_entries(scope), key=lambda entry: entry["updated"], reverse=True)[:FEED_ENTRIES]
    updated = entries[0]["updated"] if entries else _instant(0)
    write("feed.xml", "feed.xml", entries=entries, updated=updated, base=url.rstrip("/") + "/" if url else "")
    for stale in {*folder.glob("series/*.html"), *folder.glob("series/*.svg"), *folder.glob("badges/*.svg")} - written:
        stale.unlink()
    return len(shown)


def page_of(series: str) -> str:
    return digest(series.encode(errors="replace"))[:16]


def _cleaned(value: Any) -> Any:
    """Without the characters that an SVG cannot hold."""
    if isinstance(value, dict):
        return {key: _cleaned(item) for key, item in value.items()}
    return (
        list(map(_cleaned, value)) if isinstance(value, list) else printable(value) if isinstance(value, str) else value
    )


def _visible_files(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if not path.name.startswith(".")]


def _feed_entries(scope: Scope) -> list[dict[str, Any]]:
    """One for each commit at which something was lost, whatever became of it."""

    def entry(group: list[Change]) -> dict[str, Any]:
        seconds = scope.history.points["time"].iloc[[change.rows[1] for change in group]].fillna(0).min()
        return {"id": digest(f"{group[0].at} {group[0].cause}".encode()), "updated": _instant(seconds), "group": group}

    return [entry(group) for group in by_commit([change for change in scope.report.changes if change.change < 0])]


def _instant(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
