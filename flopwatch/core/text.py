"""Numbers as people read them, and users' text made safe for terminals, Markdown and spreadsheets."""

import re
from collections.abc import Iterable, Sequence

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# Punctuation that Markdown, GitHub or Streamlit gives a meaning.
_ACTIVE = re.compile(r"[\\`*_{}\[\]<>#!|~$&]|^[-+=]|(?<=^\d)[.)]")
# No escape stops a mention, a reference to an issue or a bare address from becoming a link. A word joiner does.
_LINKED = re.compile(r"(?<=@)|(?<=#)(?=\d)|(?<=:)(?=\S)|(?<=www)(?=\.)|(?<=GH)(?=-\d)", re.IGNORECASE)
# An escaped character, a code span, or a bare pipe.
_IN_CELL = re.compile(r"(?P<escape>\\.)|(?P<ticks>`++).*?(?<!`)(?P=ticks)(?!`)|`+|\|")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def printable(text: str) -> str:
    """Without the characters that steer a terminal, or that XML cannot hold."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)


def markdown(text: str) -> str:
    """One line that renders as itself."""
    unlinked = _LINKED.sub("\N{WORD JOINER}", " ".join(printable(text).split()))
    return _ACTIVE.sub(lambda found: "\\" + found[0], unlinked)


def code(text: str) -> str:
    """A Markdown code span."""
    line = " ".join(printable(text).split())
    ticks = "`" * (_longest_ticks(line) + 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def code_block(text: str, language: str = "") -> str:
    fence = "`" * max(3, _longest_ticks(text) + 1)
    return f"{fence}{language}\n{printable(text).rstrip()}\n{fence}"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are Markdown already."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(_table_cell, row)) + " |" for row in lines)


def _table_cell(cell: str) -> str:
    """A table takes one backslash from before each pipe, even in a code span, where a backslash is the user's own."""
    return _IN_CELL.sub(lambda found: found["escape"] or found[0].replace("|", "\\|"), cell)


def spreadsheet_cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    is_formula = isinstance(value, str) and (value.startswith(_FORMULA_STARTS) or value.lstrip().startswith("="))
    return f"'{value}" if is_formula else value


def without_password(text: str) -> str:
    return re.sub(r"(?<=://)[^/@\s]+@", "", text)


def percent(change: float | None) -> str:
    return "" if change is None else f"{change:+.1%}"


def percent_range(interval: Sequence[float] | None) -> str:
    return f"{percent(interval[0])} to {percent(interval[1])}" if interval else ""


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    scale, unit = next((pair for pair in ((1, "s"), (1e-3, "ms")) if seconds >= pair[0]), (1e-6, "\N{MICRO SIGN}s"))
    return f"{seconds / scale:.4g} {unit}"


def short(triton: str) -> str:
    """A commit by its first ten digits, and any other Triton by its name."""
    return triton[:10] if re.fullmatch("[0-9a-f]{40}", triton) else without_password(triton)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 or noun.endswith('s') else 's'}"


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
