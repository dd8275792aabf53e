"""The history in a CSV file of series, commit and seconds, as people and spreadsheets save it."""

import csv
import io
import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.errors import UserError
from ..core.files import MIB, decode_text, digest
from .table import History, frame

MAX_BYTES = 512 * MIB
COLUMNS = ("series", "commit", "seconds")
SEPARATORS = ",;\t|"
# Titles and notes may stand above the header.
HEADER_LINES = 20
NO_VALUE = {"", "nan", "null", "none", "na", "n/a", "#n/a", "-", "failed"}
_LAYOUT = "It needs a header with series, commit and seconds, then a row for each point, in time order."


def read_csv(path: Path) -> History:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES // MIB} MiB. Split it by series.")
    data = path.read_bytes()
    try:
        rows = list(_rows(decode_text(data), path))
    except csv.Error as error:
        raise UserError(f"{path} is not a CSV file ({error}). {_LAYOUT}") from None
    names, commits, seconds = ([row[at] for row in rows] for at in range(len(COLUMNS)))
    values = np.array(seconds, float)
    columns = {
        **dict.fromkeys(("series", "case"), pd.Categorical(names)),
        "commit": commits,
        "unit": ["seconds"] * len(rows),
        "status": np.where(np.isnan(values), "failed", "ok"),
        "value": values,
        # Series need not share their commits, so the order is the file's.
        "rank": np.arange(len(rows)),
    }
    return History(frame(columns, len(rows)), stamp=digest(data))


def _rows(text: str, path: Path) -> Iterator[tuple[str, str, float]]:
    lines = io.StringIO(text, newline="")
    header_line, separator, header = _header(lines, path)
    series_at, commit_at, seconds_at = map(header.index, COLUMNS)
    reader, width = csv.reader(lines, delimiter=separator, skipinitialspace=True), len(header)
    for cells in reader:
        if len(cells) > width and "".join(cells[width:]).strip():
            problem = f"it has more than the header's {width} cells. Put quotes round a cell that holds {separator!r}"
        else:
            cells += [""] * (width - len(cells))
            series, commit, seconds = cells[series_at].strip(), cells[commit_at].strip(), _number(cells[seconds_at])
            if series and commit and seconds is not None:
                yield series, commit, seconds
                continue
            if not "".join(cells).strip() or cells[0].startswith("#") or list(map(_name, cells[:width])) == header:
                continue
            problem = f"{cells[seconds_at][:40]!r} is not a time above zero. Leave the cell empty for a failed run"
            problem = problem if series and commit else "it lacks a series or a commit"
        raise UserError(f"{path}, line {header_line + reader.line_num}: {problem}.")


def _header(lines: io.StringIO, path: Path) -> tuple[int, str, list[str]]:
    for number, line in zip(range(1, HEADER_LINES + 1), lines, strict=False):
        for separator in SEPARATORS:
            names = list(map(_name, next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])))
            if set(COLUMNS) <= set(names):
                return number, separator, names
    raise UserError(f"{path} is not a history. {_LAYOUT}")


def _name(cell: str) -> str:
    return cell.strip().lower()


def _number(cell: str) -> float | None:
    """NaN for a failed run, and None for what makes no sense."""
    try:
        value = float(cell)
    except ValueError:
        text = re.sub(r"[\s']", "", cell).lower()
        if text in NO_VALUE:
            return math.nan
        # Of a comma and a point, the last is the decimal mark.
        text = text.replace(".", "").replace(",", ".") if text.rfind(",") > text.rfind(".") else text.replace(",", "")
        return _number(text) if re.fullmatch(r"\d*\.?\d+(e[-+]?\d+)?", text) else None
    return value if 0 < value < math.inf or math.isnan(value) else None
