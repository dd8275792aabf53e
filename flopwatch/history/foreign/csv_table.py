"""The readings in a sheet: a history that people keep, or one run's table, such as `perf_report` writes."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, pairwise

import numpy as np

from ...core.errors import UserError, log
from .dates import are_dates, instants
from .layout import FigureColumn, SheetLayout
from .numbers import not_a_figure, numbers
from .paths import Origin, in_natural_order
from .readings import Readings, joined
from .sheet import LAYOUT, SUMMARIES, BadCell, Sheet
from .units import SECONDS, is_unit, split_unit, unit_named

# Versions, and numbers too short to be hashes.
_COUNTING = re.compile(r"[v#r]?\d{1,6}(\.\d+)*")
_PADDED = re.compile(r"-?\d+(\.0+|[.,]\d{4,}|([.,]\d+)?[eE][-+]\d+)")
_GIVE_UNIT = 'Give a unit such as ms, TFLOPS or tokens/s, or add "higher is better" or "lower is better" to yours'


def read_table(sheet: Sheet, origin: Origin) -> Readings:
    """A figure whose unit the file does not give gets "" for it."""
    if not sheet.lines:
        raise UserError(f"{sheet.path} has a header and no rows. Add a row for each point.")
    layout = SheetLayout(sheet, origin.is_marked)
    if not layout.figures:
        raise UserError(f"{sheet.path} has no column of times or rates. {LAYOUT}")
    sheet = _without_summaries(sheet, layout)
    try:
        runs = {} if layout.is_one_run else _runs(sheet, layout)
        for name, places in (("host", layout.hosts), ("machine", layout.machines)):
            runs |= {name: _together(sheet, places, " ")} if places else {}
        parts = [
            runs | {"case": _cases(sheet, layout, figure, origin.name)} | _values(sheet, layout, figure)
            for figure in layout.figures
        ]
    except BadCell as bad:
        raise sheet.refusal(bad) from None
    readings = joined(parts)
    if layout.is_run_a_column:
        readings |= _runs_across(sheet, layout)
    elif layout.is_one_run and not origin.run and 3 * len(set(readings["case"])) <= len(readings["case"]):
        raise UserError(f"{sheet.path} has several rows for each series, but no commit or date for them. {LAYOUT}")
    if "commit" in readings and _is_newest_first(readings):
        return {name: column[::-1] for name, column in readings.items()}
    return readings


def _without_summaries(sheet: Sheet, layout: SheetLayout) -> Sheet:
    """A kernel may be called "sum" too, but its row is whole."""
    first = sheet.columns[0]
    if not (found := {cell for cell in set(first) if cell.lower().rstrip(":") in SUMMARIES}):
        return sheet
    keys = [*layout.names, *layout.parameters, *layout.dates[:1], *([] if layout.commit is None else [layout.commit])]
    others = [sheet.columns[at] for at in keys if at]
    kept = [
        cell not in found or (0 in layout.names and (not others or any(column[row] for column in others)))
        for row, cell in enumerate(first)
    ]
    columns = [list(compress(column, kept)) for column in sheet.columns]
    return replace(sheet, columns=columns, lines=list(compress(sheet.lines, kept)))


def _together(sheet: Sheet, places: Sequence[int], between: str) -> list[str]:
    columns = [sheet.columns[at] for at in places]
    return columns[0] if len(columns) == 1 else [between.join(filter(None, row)) for row in zip(*columns, strict=True)]


def _runs(sheet: Sheet, layout: SheetLayout) -> Readings:
    dates = _together(sheet, layout.dates, " ")
    commits = dates if layout.commit is None else sheet.columns[layout.commit]
    if dates and "" in commits:
        commits = [commit or date for commit, date in zip(commits, dates, strict=True)]
    if "" in commits:
        raise BadCell(commits.index(""), "it lacks a commit or a date. Fill the cell, or start a comment with #")
    if not dates and are_dates(commits):
        dates = commits
    return {"commit": commits} | ({"time": instants(dates, sheet.path)} if dates else {})


def _runs_across(sheet: Sheet, layout: SheetLayout) -> Readings:
    commits = [sheet.header[figure.at] for figure in layout.figures for _ in sheet.lines]
    try:
        return {"commit": commits} | ({"time": instants(commits, sheet.path)} if are_dates(commits) else {})
    except BadCell as bad:
        raise UserError(f"{sheet.path}, in the header: {bad.problem}.") from None


def _is_newest_first(readings: Readings) -> bool:
    """Dates are sorted anyway, but the rows of one day keep their order."""
    if "time" in readings:
        steps = np.diff(readings["time"])
        return bool((steps < 0).sum() > (steps > 0).sum())
    commits = dict.fromkeys(readings["commit"])
    is_counted = len(commits) > 2 and all(map(_COUNTING.fullmatch, commits))
    return is_counted and all(one > other for one, other in pairwise(map(in_natural_order, commits)))


def _cases(sheet: Sheet, layout: SheetLayout, figure: FigureColumn, table: str) -> list[str]:
    """Such as "matmul/Triton(M=256, N=256)"."""
    label = figure.label if len(layout.figures) > 1 or not layout.names or layout.is_one_run else ""
    if not layout.names:
        names = ["/".join(filter(None, [table * (layout.is_one_run or not label), label]))] * len(sheet.lines)
    elif "" in (names := _together(sheet, layout.names, "/")):
        raise BadCell(names.index(""), "it lacks the name of a series. Fill the cell, or start a comment with #")
    else:
        spelt = _spellings(names, sheet)
        names = [f"{spelt[name]}/{label}" for name in names] if label else list(map(spelt.__getitem__, names))
    settings = [_settings(sheet.header[at], sheet.columns[at]) for at in layout.parameters]
    if not settings:
        return names
    return [f"{name}({', '.join(filter(None, row))})" for name, *row in zip(names, *settings, strict=True)]


def _spellings(names: list[str], sheet: Sheet) -> dict[str, str]:
    """Names that look the same are one. Those that differ in case may be two, and get a warning."""
    firsts: dict[str, str] = {}
    spelt = {n: firsts.setdefault(" ".join(unicodedata.normalize("NFKC", n).split()), n) for n in dict.fromkeys(names)}
    alike: dict[str, str] = {}
    for name in firsts.values():
        if (other := alike.setdefault(name.casefold().rstrip("."), name)) != name:
            log.warning("%s: %r and %r are two series. If they are one, spell them alike.", sheet.path, other, name)
            break
    return spelt


def _settings(heading: str, cells: list[str]) -> list[str]:
    # pandas writes 256 as 256.000000 in some runs and not in others.
    named = {cell: f"{float(cell.replace(',', '.')):.15g}" if _PADDED.fullmatch(cell) else cell for cell in set(cells)}
    return [cell and f"{heading}={named[cell]}" for cell in cells]


def _values(sheet: Sheet, layout: SheetLayout, figure: FigureColumn) -> Readings:
    cells = sheet.columns[figure.at]
    values, own_units = numbers(cells, sheet)
    units = _units(sheet, layout, figure, own_units)
    is_time = {unit: unit_named(unit).base == SECONDS for unit in set(units)}
    for row in np.flatnonzero((values <= 0) | np.isinf(values)).tolist():
        # Scripts write zero or infinity for a run that failed. In a history of times, either is a slip.
        if not layout.is_one_run and (values[row] < 0 or is_time[units[row]]):
            raise not_a_figure(cells, row)
        if values[row] != 0 or is_time[units[row]]:
            values[row] = math.nan
    return {"value": values, "unit": units}


def _units(sheet: Sheet, layout: SheetLayout, figure: FigureColumn, own: list[str] | None) -> list[str]:
    """A cell's own unit comes first, then the heading's, a column of units, and last the title's."""
    usual, rows = figure.unit, len(sheet.lines)
    if not usual or unit_named(usual).is_vague:
        title = split_unit(" ".join(sheet.preamble).strip(f'\r\n" .{sheet.separator}'))[1]
        usual = title if title.lower() != "s" and unit_named(title).higher is not None and not usual else usual
        if layout.unit is not None:
            stated = sheet.columns[layout.unit]
            known = {cell: cell if is_unit(cell) else usual for cell in set(stated)}
            own = [mine or known[cell] for mine, cell in zip(own or [""] * rows, stated, strict=True)]
    if not own:
        return [usual] * rows
    # The empty cell of a failed run has no unit, and takes that of its series.
    cells = sheet.columns[figure.at]
    if not usual and (row := next((n for n in range(rows) if not own[n] and cells[n][:1].isdigit()), None)) is not None:
        raise BadCell(row, f"nothing says whether more than {cells[row][:40]} is better. {_GIVE_UNIT}")
    names = _together(sheet, [*layout.names, *layout.parameters], "/") or [""] * rows
    of_series, any_unit = dict(compress(zip(names, own, strict=True), own)), next(filter(None, own), "")
    return [unit or usual or of_series.get(name, any_unit) for unit, name in zip(own, names, strict=True)]
