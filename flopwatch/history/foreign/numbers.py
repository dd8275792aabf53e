"""A column of numbers, with either decimal mark, with thousands marked, and perhaps with units."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from ...core.errors import log
from .sheet import NUMBER, BadCell, Sheet
from .units import is_unit

NO_VALUE = {
    *("", "nan", "null", "none", "na", "n/a", "#n/a", "#div/0!", "-", "--", "\N{EN DASH}", "\N{EM DASH}"),
    *("fail", "failed", "error", "crash", "oom", "timeout", "skip", "skipped"),
}
# Its one mark may stand before the decimals or before the last three digits.
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def numbers(cells: Sequence[str], sheet: Sheet) -> tuple[np.ndarray, list[str] | None]:
    """The values, with NaN for a failed run, and each cell's unit if any has one."""
    if sheet.separator == ",":
        with suppress(ValueError):
            return np.array([float(cell) if cell else math.nan for cell in cells]), None
    parts = {cell: _parts(cell) for cell in dict.fromkeys(cells)}
    if bad := next((cell for cell, found in parts.items() if found is None), None):
        raise not_a_figure(cells, cells.index(bad))
    digits, units = ({cell: found[at] for cell, found in parts.items() if found} for at in (0, 1))
    decimal = _decimal_mark(digits.values(), sheet)
    values = {}
    for cell, text in digits.items():
        if not decimal and _EITHER_WAY.fullmatch(text):
            remedy = "Use one decimal mark throughout, and leave thousands unmarked"
            raise BadCell(cells.index(cell), f"{cell!r} may have decimals or thousands. {remedy}")
        mark = _own_mark(text) or decimal or "."
        try:
            values[cell] = float(text.replace("," if mark == "." else ".", "").replace(",", "."))
        except ValueError:
            raise not_a_figure(cells, cells.index(cell)) from None
    return np.array([values[cell] for cell in cells]), [units[cell] for cell in cells] if any(units.values()) else None


def not_a_figure(cells: Sequence[str], row: int) -> BadCell:
    return BadCell(
        row, f"{cells[row][:40]!r} is not a time or a rate above zero. Leave the cell empty for a failed run"
    )


def unit_of_cell(cell: str) -> str:
    return found[1] if (found := _parts(cell)) else ""


def _parts(cell: str) -> tuple[str, str] | None:
    """The digits with their marks, and the unit."""
    if cell.lower() in NO_VALUE:
        return "nan", ""
    if cell.lower() == "inf":
        return "inf", ""
    if not (found := NUMBER.fullmatch(cell)) or (found["unit"] and not is_unit(found["unit"])):
        return None
    return re.sub(r"[\s'\N{RIGHT SINGLE QUOTATION MARK}]", "", found["digits"]), found["unit"] or ""


def _own_mark(text: str) -> str:
    """The decimal mark that this number shows by itself, if it does."""
    marks = re.findall("[.,]", text)
    if not marks or _EITHER_WAY.fullmatch(text):
        return ""
    is_grouped = len(marks) > 1 and len(set(marks)) == 1 and re.search(r"[.,]\d{3}$", text)
    return {".": ",", ",": "."}[marks[0]] if is_grouped else marks[-1]


def _decimal_mark(numbers: Iterable[str], sheet: Sheet) -> str:
    """Of the whole column, or "" if its numbers disagree."""
    texts = list(numbers)
    unsure = list(filter(_EITHER_WAY.fullmatch, texts))
    if (shown := set(map(_own_mark, texts)) - {""}) or not unsure:
        return shown.pop() if len(shown) == 1 else ""
    if len(marks := {text[-4] for text in unsure}) > 1:
        return ""
    # Beside 896, 1,080 is a little more, and not a thousand times less.
    has_hundreds = any(re.fullmatch(r"[1-9]\d\d", text) for text in texts)
    if marks == {"."} and (sheet.separator == "," or not has_hundreds):
        return "."
    if marks == {","} and (has_hundreds or sheet.separator == ";"):
        return "." if has_hundreds else ","
    decimal = "." if sheet.separator == "," else ","
    read_as = unsure[0].replace(decimal, "#").replace(".", "").replace(",", "").replace("#", ".")
    log.warning("%s: %s is read as %s. To be sure, leave thousands unmarked.", sheet.path, unsure[0], read_as)
    return decimal
