"""The header and the cells of a CSV file, as people and spreadsheets save it."""

import csv
import io
import re
from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from ...core.errors import UserError
from .headings import role_of
from .units import split_unit

SEPARATORS = ",;\t|"
# Titles and notes may stand above the header.
HEADER_LINES = 40
# The rows under a header that show whether it is one.
TRIAL_ROWS = 8
MAX_COLUMNS = 2000
SUMMARIES = {"average", "total", "mean", "geomean", "sum"}
LAYOUT = (
    "It needs a header with series, commit and seconds, or such names as kernel, date and TFLOPS, "
    "and then a row for each point."
)
# It may have a spread after it, and a unit.
NUMBER = re.compile(
    r"(?P<digits>[-+]?[.,]?\d(?:[\d.,'\N{RIGHT SINGLE QUOTATION MARK}]|\s(?=\d{3}))*+(?:[eE][-+]?\d+)?)"
    r"(?:\s*+\(?(?:\N{PLUS-MINUS SIGN}|\+/?-)\s*+[\d.,]++%?\)?)?\s*+(?P<unit>[^\W\d][\w/]*+)?"
)
# Follows the last line. A quote that was never closed swallows it.
_END = "\0end"
_OPEN_QUOTE = "a quote opens here and is not closed, so it swallows the rows below. Close it or remove it"


class BadCell(Exception):
    def __init__(self, row: int, problem: str) -> None:
        self.row, self.problem = row, problem


@dataclass(frozen=True)
class Sheet:
    path: Path
    # The lines above the header.
    preamble: list[str]
    separator: str
    header: list[str]
    columns: list[list[str]]
    # The line on which each row starts.
    lines: Sequence[int]
    # Of each column, if a row under the header gives them.
    units: list[str]

    def refusal(self, bad: BadCell) -> UserError:
        return _refusal(self.path, self.lines[bad.row], bad.problem)


def read_sheet(text: str, path: Path) -> Sheet:
    lines = io.StringIO(text, newline="")
    top = list(islice(lines, HEADER_LINES + TRIAL_ROWS))
    if not (best := max(_headers(top), default=None)):
        raise UserError(f"{path} is not a history. {LAYOUT}")
    _, at, separator, header = best
    if len(header) > MAX_COLUMNS:
        raise UserError(f"{path} is over the limit of {MAX_COLUMNS:,} columns. Give each series rows of its own.")
    units = _units_in(_split("".join(top[at + 1 : at + 2]), separator), len(header))
    above = at + 1 + any(units)
    cells, starts = _cells(chain(top[above:], lines, [_END]), above, separator, header, path)
    columns = [list(map(str.strip, cells[column :: len(header)])) for column in range(len(header))]
    return Sheet(path, top[:at], separator, header, columns, starts, units)


def _units_in(row: list[str], width: int) -> list[str]:
    units = [cell.strip("-()[]") for cell in (row + [""] * width)[:width]]
    is_of_units = all(not cell or cell == "s" or split_unit(cell) == ("", cell) for cell in units)
    return units if is_of_units else [""] * width


def _headers(top: list[str]) -> Iterator[tuple[tuple[int, ...], int, str, list[str]]]:
    """Each line and separator that could make the header, after how likely that is."""
    for separator in SEPARATORS:
        rows = [_split(line, separator) if separator in line else [] for line in top]
        has_number = [any(map(_is_number, row)) for row in rows]
        for at, row in enumerate(rows[:HEADER_LINES]):
            names = list(filter(None, row))
            if has_number[at] or len(names) < 2 or any(name.count("(") != name.count(")") for name in names):
                continue
            below = range(at + 1, min(at + 1 + TRIAL_ROWS, len(rows)))
            fits = any(has_number[n] and len(names) <= len(rows[n]) and not any(rows[n][len(row) :]) for n in below)
            known = len(set(filter(None, map(role_of, names))))
            if fits or known > 1:
                yield (known + 2 * fits, len(names), -at), at, separator, row


def _split(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    return []


def _is_number(cell: str) -> bool:
    """With a unit too, but not a version or a name such as "4bit"."""
    found = NUMBER.fullmatch(cell)
    return bool(found and cell.count(".") < 2 and (not found["unit"] or role_of(f"({found['unit']})")))


def _cells(
    lines: Iterator[str], above: int, separator: str, header: list[str], path: Path
) -> tuple[list[str], Sequence[int]]:
    """The cells of all rows in one list, and the line of each row."""
    reader, width = csv.reader(lines, delimiter=separator, skipinitialspace=True), len(header)
    cells: list[str] = []
    starts, done, row = array("q"), 0, [_END]
    # First cells of rows that held data. Most rows start with one, and need no closer look.
    plain: set[str] = set()
    try:
        for row in reader:
            line, done = done + 1, reader.line_num
            if done > line and _swallows_rows(row, separator, width):
                raise _refusal(path, above + line, _OPEN_QUOTE)
            if len(row) != width or row[0] not in plain:
                if row == [_END] or _is_filler(row, header):
                    continue
                if "".join(row[width:]).strip():
                    remedy = f"Put quotes round a cell that holds {separator!r}"
                    raise _refusal(path, above + line, f"it has more than the header's {width} cells. {remedy}")
                row = (row + [""] * width)[:width]
                if (first := row[0].strip()) and first[0] != "#" and first.lower() not in SUMMARIES:
                    plain.add(row[0])
            cells += row
            starts.append(above + line)
    except csv.Error:
        # Only a cell of over 128 KiB gets here.
        raise _refusal(path, above + done + 1, _OPEN_QUOTE) from None
    return cells, starts


def _swallows_rows(row: list[str], separator: str, width: int) -> bool:
    """A cell may hold several lines, such as a commit's message, but none that looks like a row."""
    inner = (line.split(separator) for cell in row for line in cell.splitlines()[1:])
    has_rows = any(len(cells) >= min(width, 3) and any(map(_is_number, cells)) for cells in inner)
    return has_rows or row[-1].endswith(_END)


def _is_filler(row: list[str], header: list[str]) -> bool:
    """An empty row, a line of Markdown, a comment, or the header again."""
    names = [cell.strip().lstrip("\N{BYTE ORDER MARK}").lower() for cell in row]
    if (
        not "".join(names).strip("-=:")
        or names[0].startswith("```")
        or names[: len(header)] == [name.lower() for name in header]
    ):
        return True
    return names[0].startswith("#") and (len(row) != len(header) or not any(map(_is_number, names)))


def _refusal(path: Path, line: int, problem: str) -> UserError:
    return UserError(f"{path}, line {line}: {problem}.")
