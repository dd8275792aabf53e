"""Text and tables. Users' text is never read as markup."""

import json
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console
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
    shown = [index for index in range(len(header)) if any(row[index] for row in cells)]
    columns = (
        Column(title.lstrip(">"), justify="right" if title.startswith(">") else "left", overflow="fold")
        for title in (header[index] for index in shown)
    )
    table = Table(*columns, box=None, pad_edge=False)
    for row in cells:
        table.add_row(*(Text(row[index], STYLES.get(row[index], "")) for index in shown))
    if cells:
        out.print(table)
