"""What a page is made of. The dashboard and the static site draw the same blocks, and show all text as plain text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pandas as pd

from ...history.changes.decisions import Finding
from ..views.charts import Spec

Tone = Literal["plain", "good", "warn", "bad", "quiet"]


class Cell(NamedTuple):
    text: str
    # An address from views/links.py, or a web address.
    link: str = ""
    tone: Tone = "plain"
    # In a heat map: from 0 to 1, how strongly the tone fills the cell.
    shade: float | None = None
    # A second line, in small print.
    remark: str = ""


@dataclass(frozen=True)
class Answer:
    """The sentence or two that a page opens with."""

    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Heading:
    text: str
    # For links to this place on the page.
    anchor: str = ""


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Tone = "plain"


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Links:
    cells: Sequence[Cell]


@dataclass(frozen=True)
class Command:
    text: str


@dataclass(frozen=True)
class Excerpt:
    """Code, which scrolls. A cell is a line: its remark stands in the margin, and its tone and shade fill it."""

    title: str
    lines: Sequence[Cell | str]


@dataclass(frozen=True)
class Chart:
    """A mark leads to the address in its row's `link`, where the spec encodes that as `href`."""

    rows: pd.DataFrame
    spec: Spec
    # What it shows, for those who cannot see it.
    description: str


@dataclass(frozen=True)
class Rows:
    """A table to read: its text wraps, and its cells link. On a phone a row is a card, unless it is a heat map's."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell | str]]
    # The rest is one click away.
    shown: int = 10
    is_heat_map: bool = False


@dataclass(frozen=True)
class Data:
    """Every figure behind a page, to sort and to download. It is worked out when it is asked for."""

    title: str
    file_name: str
    rows: Callable[[], pd.DataFrame]


@dataclass(frozen=True)
class Fold:
    """Closed at first. It cannot hold charts, data or triage."""

    title: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Beside:
    """Columns, which a phone stacks."""

    columns: Sequence[Sequence["Block"]]


@dataclass(frozen=True)
class Triaging:
    """Where a finding can be accepted or annotated, if the results may be written."""

    finding: Finding


Block = (
    Answer | Heading | Paragraph | Bullets | Links | Command | Excerpt | Chart | Rows | Data | Fold | Beside | Triaging
)
