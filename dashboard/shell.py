"""What every page has: the navigation, the filters, and word of a stale link or of a file that could not be read."""

from functools import partial
from pathlib import Path

import streamlit as st

from flopwatch.core.errors import UserError
from flopwatch.history.foreign import KNOWN_FORMATS
from flopwatch.report.html import STYLE, templates
from flopwatch.report.pages import PAGES
from flopwatch.report.pages.blocks import Answer, Block, Command, Paragraph
from flopwatch.report.pages.caveats import caveats
from flopwatch.report.pages.visit import Visit

from . import data
from .address import FILTERS, Address
from .controls import filtered, show_controls
from .drawing import draw
from .triage import keep_drafts

SCRIPT = Path(__file__).with_name("navigation.js").read_text()
# Streamlit leaves a hand's breadth empty above a page, which would push its chart off a laptop's screen.
TIGHTER = """
[data-testid=stMainBlockContainer] { padding-top: 3.2rem; }
[data-testid=stMain] h1 { font-size: 1.7rem; padding: 0 0 0.8rem; }
"""
SIDEBAR_PIXELS = 220


def show() -> None:
    st.set_page_config(page_title="flopwatch", layout="wide", initial_sidebar_state=SIDEBAR_PIXELS)
    pages = [st.Page(partial(_page, name), title=page.title, url_path=name) for name, page in PAGES.items()]
    home = st.Page(partial(_page, "overview"), title=PAGES["overview"].title, url_path="home", default=True)
    st.navigation([home, *pages], position="hidden").run()


def _page(name: str) -> None:
    keep_drafts()
    address = Address()
    navigation = templates.get_template("nav.html").render(pages=PAGES, here=name, href=address.href)
    st.html(f"<style>{STYLE}{TIGHTER}</style>")
    st.html(f'<div class="flopwatch">{navigation}</div><script>{SCRIPT}</script>', unsafe_allow_javascript=True)
    st.title(PAGES[name].title, anchor=False)
    try:
        _body(name, address)
    except (UserError, OSError) as error:
        draw([Paragraph(str(error), "bad")], address)


def _body(name: str, address: Address) -> None:
    scope, visit = data.current_scope(), Visit(address.query)
    opening = list(caveats(scope.history))
    if scope.series.empty:
        draw(opening or _first_steps(), address)
        return
    page, narrowed = PAGES[name], filtered(scope, visit)
    scope = narrowed if page.heeds_filters else scope
    nothing = [Answer("No result passes the filters in the sidebar. Clear one.", "warn")]
    answer, *rest = page.blocks(scope, visit) if scope.shown.any() else nothing
    address.publish(visit.stale)
    if not address.is_from_control:
        opening += (Paragraph(text, "warn") for text in visit.stale.values())
    draw([*opening, answer, *_filters_in_words(visit) * page.heeds_filters], address)
    show_controls(visit.controls)
    draw(rest, address, scope)


def _filters_in_words(visit: Visit) -> list[Block]:
    """A phone hides the sidebar, and a filter must never hide results unseen."""
    used = [f"{name} {' or '.join(visit.query[name])}" for name in FILTERS if name in visit.query.keys() - visit.stale]
    return [Paragraph(f"The filters in the sidebar leave only {', '.join(used)}.", "quiet")] if used else []


def _first_steps() -> list[Block]:
    return [
        Answer(f"There are no results in {', '.join(map(str, data.folders()))} yet. To store some, run:"),
        Command("flopwatch run"),
        Paragraph(KNOWN_FORMATS, "quiet"),
    ]
