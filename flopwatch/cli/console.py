"""Text and tables. Users' text is never read as markup."""

import json
import textwrap
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from ..core.text import printable

# A log or a pipe has no width, and a case's name is of no use in pieces.
PIPE_WIDTH = 400
STYLES = {
    **dict.fromkeys(["wrong", "failed", "missing", "slower", "fault"], "bold red"),
    **dict.fromkeys(["suspect", "inconclusive", "warning"], "yellow"),
    **dict.fromkeys(["faster", "ok"], "green"),
    **dict.fromkeys(["unsupported", "identical"], "dim"),
}

out = Console(markup=False, highlight=False, emoji=False)
if not out.is_terminal:
    out.width = PIPE_WIDTH


def say(text: str = "", style: str | None = None) -> None:
    out.print(printable(text), style=style, soft_wrap=True)


def say_wrapped(text: str, indent: int, style: str | None = None) -> None:
    """Breaks lines between words alone, so that a case's name can be copied."""
    wrapper = textwrap.TextWrapper(out.width, " " * indent, " " * (indent + 2))
    wrapper.break_long_words = wrapper.break_on_hyphens = False
    say(wrapper.fill(text), style)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A title that starts with ">" is of a column of numbers. Columns with nothing in them are left out."""
    cells = [["" if cell is None else printable(str(cell)) for cell in row] for row in rows]
    if not (shown := [index for index in range(len(header)) if any(row[index] for row in cells)]):
        return
    header, cells = [header[index] for index in shown], [[row[index] for index in shown] for row in cells]
    table = _table(header, cells)
    is_too_wide = out.measure(table, options=out.options.update_width(PIPE_WIDTH)).maximum > out.width
    if is_too_wide and header[0] == "Case" and header[1:]:
        _print_under_names(header[1:], cells)
    else:
        out.print(table)


def _print_under_names(header: Sequence[str], cells: Sequence[Sequence[str]]) -> None:
    """For a narrow terminal: a case's name stands whole above its rows, and a title breaks between its words."""
    columns = zip(header, *(row[1:] for row in cells), strict=True)
    widths = [max(map(len, [*title.lstrip(">").split(), *column])) for title, *column in columns]

    def print_part(rows: Iterable[Sequence[str]]) -> None:
        table = _table(header, rows)
        table.show_header = not table.rows
        for column, width in zip(table.columns, widths, strict=True):
            column.width = width
        out.print(Padding.indent(table, 2))

    print_part([])
    for name, rows in groupby(cells, key=lambda row: row[0]):
        say(name)
        print_part(row[1:] for row in rows)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    columns = (
        Column(title.lstrip(">"), justify="right" if title.startswith(">") else "left", overflow="fold")
        for title in header
    )
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(cell, STYLES.get(cell, "")) for cell in row))
    return table
