"""Dates as people and tools spell them. One without a zone is in UTC."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
from dateutil import parser

from ...core.errors import log
from .sheet import BadCell

DAY_SECONDS = 86_400
LATEST = datetime(2200, 1, 1, tzinfo=UTC).timestamp()
# The day of a spreadsheet's count on which 1970 began.
SPREADSHEET_EPOCH = 25_569
MAX_CHARS = 64
_REMEDY = "Write dates as 2026-03-20 or 2026-03-20 14:30"
_NUMERIC = re.compile(r"(\d\d?)[/.-] ?(\d\d?)[/.-] ?(\d{4}|\d\d)(?!\d)")
_ORDERS = {"day, month, year": (3, 2, 1), "month, day, year": (3, 1, 2), "year, month, day": (1, 2, 3)}
_MONTH = r"(?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# Strict enough to tell a date from a version, a hash and a number.
_SHAPE = re.compile(
    rf"\d{{4}}[/-]\d\d?[/-]\d\d?|\d{{4}}\.\d\d\.\d\d|\d\d?[/-]\d\d?[/-]\d\d|\d\d?\.\d\d?\.\d{{4}}|20\d{{6}}(?:T?\d{{6}}Z?)?$"
    rf"|.*{_MONTH}[ .,/-]+\d",
    re.IGNORECASE,
)


def looks_like_date(text: str) -> bool:
    return bool(_SHAPE.match(text[:MAX_CHARS]))


def are_dates(cells: Sequence[str]) -> bool:
    return all(looks_like_date(text) and not math.isnan(instant(text)) for text in dict.fromkeys(cells))


def instant(text: object) -> float:
    """Seconds since 1970, or NaN."""
    with suppress(ValueError, OverflowError):
        seconds = _instant(str(text).strip()) if len(str(text)) <= MAX_CHARS else math.nan
        return seconds if 0 <= seconds < LATEST else math.nan
    return math.nan


def instants(cells: Sequence[str], source: object) -> np.ndarray:
    """Of a column, whose cells agree on the order of day and month. An empty cell stays with the one above."""
    texts = [text for text in dict.fromkeys(cells) if text]
    orders = _ORDERS if (unsure := next(filter(_NUMERIC.match, texts), None)) else {"": (1, 2, 3)}
    tried = {name: np.array([instant(_year_first(text, order)) for text in texts]) for name, order in orders.items()}
    if not (possible := {name: times for name, times in tried.items() if not np.isnan(times).any()}):
        bad = texts[max(int(np.isnan(times).argmax()) for times in tried.values())]
        raise BadCell(cells.index(bad), f"{bad[:40]!r} is not a date like the others. {_REMEDY}")
    if len({times.tobytes() for times in possible.values()}) > 1:
        if not (possible := {name: times for name, times in possible.items() if _is_sorted(times)}):
            raise BadCell(cells.index(unsure), f"{unsure!r} may have its day or its month first. {_REMEDY}")
        if len({bool(times[0] < times[-1]) for times in possible.values()}) > 1:
            raise BadCell(cells.index(unsure), f"the order of day and month in {unsure!r} is unclear. {_REMEDY}")
        # Each of these gives the rows the same order, so only the dates that are shown depend on the choice.
        name = min(possible, key=lambda name: np.ptp(possible[name]))
        log.warning("%s: dates such as %s are read as %s. %s to be sure.", source, unsure, name, _REMEDY)
        possible = {name: possible[name]}
    times = next(iter(possible.values()))
    if "" in cells and not _is_sorted(times):
        raise BadCell(cells.index(""), "it has no date, and the rows are not in order. Give every row its date")
    known, last = dict(zip(texts, times.tolist(), strict=True)), times[0]
    return np.array([last := known.get(cell, last) for cell in cells])


def _is_sorted(times: np.ndarray) -> bool:
    return bool((np.diff(times) >= 0).all() or (np.diff(times) <= 0).all())


def _year_first(text: str, order: tuple[int, int, int]) -> str:
    if not (found := _NUMERIC.match(text)):
        return text
    year, month, day = found.group(*order)
    is_possible = len(year) > 1 and len(day) < 3 and int(month) <= 12
    return f"{'20' * (len(year) == 2)}{year}-{month:0>2}-{day:0>2}{text[found.end() :]}" if is_possible else ""


def _instant(text: str) -> float:
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return (float(text.replace(",", ".")) - SPREADSHEET_EPOCH) * DAY_SECONDS
    if re.fullmatch(r"\d{9,10}(\.\d+)?|\d{13}|\d{16}|\d{19}", text):
        return float(text) / 1000 ** max(0, (len(text.partition(".")[0]) - 10) // 3)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        # dateutil takes what is missing from the default, so a date without a year falls before 1970.
        moment = parser.parse(text, default=datetime(1904, 1, 1), tzinfos=lambda _, offset: offset or 0)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
