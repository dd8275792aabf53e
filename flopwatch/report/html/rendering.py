"""Fills the templates. They escape every text, and link only to pages and to web addresses."""

from collections.abc import Callable, Iterable
from pathlib import Path

import jinja2
import pandas as pd
from markupsafe import Markup

from ...core.text import printable, spreadsheet_cell
from ...store.triage import is_web_address
from ..pages.blocks import Block, Cell

STYLE = (Path(__file__).parent / "templates/style.css").read_text()

templates = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
)
templates.filters["cell"] = lambda cell: cell if isinstance(cell, Cell) else Cell(cell)
templates.filters["kind"] = lambda block: type(block).__name__
templates.tests["web_address"] = is_web_address


def as_html(
    blocks: Iterable[Block], href: Callable[[str], str], other: Callable[[Block], Markup] = lambda block: Markup()
) -> Markup:
    """`href` gives the place of a page's address, or "" if it has none. `other` draws charts, data and triage."""
    return Markup(templates.get_template("blocks.html").render(blocks=blocks, href=href, other=other))


def safe_for_spreadsheets(rows: pd.DataFrame) -> pd.DataFrame:
    texts = rows.select_dtypes(exclude=["number", "bool"])
    return rows.assign(**{str(column): rows[column].map(spreadsheet_cell) for column in texts})
