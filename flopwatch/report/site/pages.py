"""Writes the dashboard's pages as files, with the badges and the feed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import jinja2
from markupsafe import Markup

from ...core.errors import UserError
from ...store.triage import is_web_address
from ..commands import accepting
from ..html import STYLE, as_html, safe_for_spreadsheets, templates
from ..pages import PAGES
from ..pages.blocks import Answer, Block, Cell, Chart, Command, Data, Fold, Links, Paragraph, Triaging
from ..pages.caveats import caveats
from ..pages.history import latest_value
from ..pages.visit import Control, Visit
from ..views.catalogue import Scope
from ..views.findings import attention, state_of
from ..views.links import link, split_link
from ..views.snapshot import applicable
from ..views.timeline import Timeline
from . import feed
from .files import SiteFolder
from .pictures import as_svg
from .places import Places, page_of

# A chart is drawn twice, since one that a phone only shrinks cannot be read.
WIDE_PIXELS, NARROW_PIXELS = 1000, 360
# The average width of a character of the badges' font.
CHARACTER_PIXELS = 6.5
GOOD, BAD, PLAIN = "#00795a", "#b34700", "#0065a3"
# More options than this are folded away.
LISTED_OPTIONS = 8
NO_RESULTS = "There are no results yet. The command flopwatch run stores some."

assert templates.loader
_templates = templates.overlay(loader=jinja2.ChoiceLoader([jinja2.PackageLoader(__package__), templates.loader]))


def export(scope: Scope, folder: Path, url: str = "") -> int:
    """Returns the number of series. `url` is where the site will be served, for the feed's links."""
    site = SiteFolder(folder)
    if url and not is_web_address(url):
        raise UserError(
            f"--url takes the address that the site will have, such as https://example.org/perf, not {url!r}."
        )
    shown = applicable(scope, scope.series).index.tolist()
    places = Places(shown, [finding.series for finding in attention(scope.report).ranked])
    for address, file in places:
        site.write(file, _PageFile(site, places, file).text(scope, address))
    for series in shown:
        _series_badge(site, Timeline(scope, series))
    losses, broken = len(scope.report.open_losses), len(scope.report.broken)
    _badge(site, "regressions", "open regressions", str(losses), BAD if losses else GOOD)
    _badge(site, "failing", "wrong or failing", str(broken), BAD if broken else GOOD)
    entries = feed.entries(scope)
    updated = max((entry.updated for entry in entries), default=feed.instant(0))
    base = url.rstrip("/") + "/" if url else ""
    site.write("feed.xml", _templates.get_template("feed.xml").render(entries=entries, updated=updated, base=base))
    site.remove_stale()
    return len(shown)


@dataclass(frozen=True)
class _PageFile:
    site: SiteFolder
    places: Places
    file: str
    charts: Iterator[int] = field(default_factory=count)

    @property
    def root(self) -> str:
        return "../" * self.file.count("/")

    def href(self, address: str) -> str:
        return address if address.startswith("#") else (file := self.places.file_of(address)) and self.root + file

    def text(self, scope: Scope, address: str) -> str:
        name, query = split_link(address)
        visit = Visit(query, is_static=True)
        answer, *rest = PAGES[name].blocks(scope, visit) if len(scope.series) else [Answer(NO_RESULTS)]
        series = visit.given("series") if name == "history" else None
        stale = [Paragraph(text, "warn") for text in visit.stale.values()]
        choices = [] if series else _choices(name, visit.controls)
        return _templates.get_template("page.html").render(
            title=PAGES[name].title,
            subject=series and scope.label(series),
            badges=[page_of(series)] if series else ["regressions", "failing"] * (name == "overview"),
            body=as_html([*caveats(scope.history), *stale, answer, *choices, *rest], self.href, self._other),
            style=Markup(STYLE),
            root=self.root,
            pages=PAGES,
            here=name,
            href=self.href,
        )

    def _other(self, block: Block) -> Markup:
        match block:
            case Chart():
                return self._chart(block)
            case Data():
                file = f"data/{block.file_name}-{page_of(self.file)}.csv"
                self.site.write(file, "\N{BYTE ORDER MARK}" + safe_for_spreadsheets(block.rows()).to_csv(index=False))
                return Markup('<p><a href="{}" download>{} (CSV)</a></p>').format(self.root + file, block.title)
            case Triaging(finding) if state_of(finding) == "open":
                advice = Fold("To accept this", [Command(accepting(finding.series, finding.at, None))])
                return as_html([advice], self.href)
        return Markup()

    def _chart(self, chart: Chart) -> Markup:
        number = next(self.charts)
        wide, narrow = (as_svg(chart, each, self.href, f"c{number}w{each}") for each in (WIDE_PIXELS, NARROW_PIXELS))
        if self.file.startswith("series/") and not number:
            # Other pages embed this file. Its text is black, so it needs a background of its own.
            self.site.write(
                self.file.replace(".html", ".svg"), wide.replace("<svg ", '<svg style="background: white" ', 1)
            )
        drawn = '<figure class="chart" aria-label="{}"><div class="wide">{}</div><div class="narrow">{}</div></figure>'
        return Markup(drawn).format(chart.description, Markup(wide), Markup(narrow))


def _choices(page: str, controls: Sequence[Control]) -> Iterator[Block]:
    """In place of the dashboard's controls: a link for each option that has a page, and the value of the others."""
    chosen: dict[str, str] = {}
    for control in (control for control in controls if control.is_exported):
        if len(control.options) > 1:
            cells = (
                Cell(control.show(each), "" if each == control.value else link(page, chosen | {control.name: each}))
                for each in control.options
            )
            if len(control.options) > LISTED_OPTIONS:
                yield Fold(f"{control.label}: {control.show(control.value)}", [Links(list(cells))])
            else:
                yield Links([Cell(f"{control.label}:", tone="quiet"), *cells])
        chosen[control.name] = control.value
    if fixed := [f"{c.label}: {c.show(c.value)}." for c in controls if not c.is_exported and len(c.options) > 1]:
        yield Paragraph(f"{' '.join(fixed)} The dashboard offers other choices.", "quiet")


def _series_badge(site: SiteFolder, timeline: Timeline) -> None:
    metric, status = timeline.metrics()[0], timeline.points["status"][timeline.scope.now[timeline.series]]
    value = latest_value(timeline, metric)
    is_bad = status != "ok" or any(change.state == "open" for change in timeline.changes)
    text = f"{value:.4g}" if status == "ok" and math.isfinite(value) else status
    _badge(site, page_of(timeline.series), timeline.title(metric), text, BAD if is_bad else PLAIN)


def _badge(site: SiteFolder, name: str, label: str, value: str, colour: str) -> None:
    left, right = (round(CHARACTER_PIXELS * len(text)) + 12 for text in (label, value))
    badge = _templates.get_template("badge.svg").render(label=label, value=value, colour=colour, left=left, right=right)
    site.write(f"badges/{name}.svg", badge)
