"""The JSON and the CSV that Google Benchmark writes."""

import math
import re
from collections.abc import Container, Iterable, Iterator
from typing import Any

from .dates import instant, looks_like_date
from .headings import role_of, words_of
from .numbers import numbers
from .readings import ToolReading, medians
from .sheet import SUMMARIES, Sheet
from .units import SECONDS, split_unit, unit_named

_COLUMNS = {"name", "iterations", "real_time", "cpu_time", "time_unit", "error_occurred", "error_message"}
_AGGREGATE = re.compile(r"(.+)_(mean|median|stddev|cv|BigO|RMS|min|max)")
# The keys that projects give to --benchmark_context, by their words.
_COMMIT = re.compile(r"(git ?)?(commit|sha|rev|revision)( ?hash| id| sha)?|git ?hash")
_COMMIT_DATE = re.compile(r"(git ?commit|git|commit) ?(date|time)")


def is_its(data: dict[str, Any]) -> bool:
    return "context" in data and "benchmarks" in data


def read(data: dict[str, Any]) -> Iterator[ToolReading]:
    context = data["context"]
    commit, date = (
        next((str(value) for key, value in context.items() if pattern.fullmatch(" ".join(words_of(key)))), "")
        for pattern in (_COMMIT, _COMMIT_DATE)
    )
    time, host = instant(context.get("date")), str(context.get("host_name", ""))
    for reading in _readings(data["benchmarks"]):
        yield reading._replace(commit=commit, time=time, commit_time=instant(date), host=host)


def is_its_sheet(sheet: Sheet) -> bool:
    keys = set(map(_key, sheet.header))
    # A date or a commit means that someone has gathered many runs.
    return keys >= _COLUMNS and not {"date", "commit"} & set(map(role_of, sheet.header))


def read_sheet(sheet: Sheet) -> Iterator[ToolReading]:
    time = instant(next(filter(looks_like_date, sheet.preamble), ""))
    columns: dict[str, list[Any]] = {}
    for heading, cells in zip(sheet.header, sheet.columns, strict=True):
        key = _key(heading) if _key(heading) in _COLUMNS else heading
        if key == "real_time" or _is_time(key):
            columns[key] = [
                value if cell else None for cell, value in zip(cells, numbers(cells, sheet)[0], strict=True)
            ]
        else:
            columns[key] = cells
    # The flag is false for a benchmark that was skipped, and empty for one that ran.
    flags = [flag.lower() for flag in columns["error_occurred"]]
    columns |= {"error_occurred": [flag == "true" for flag in flags], "skipped": [flag == "false" for flag in flags]}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    rows = [row for row in rows if row["name"].lower() not in SUMMARIES or row["time_unit"]]
    return (reading._replace(time=time) for reading in _readings(rows))


def _key(heading: str) -> str:
    return "_".join(words_of(heading))


def _is_time(counter: str) -> bool:
    return unit_named(split_unit(counter)[1]).base == SECONDS


def without_aggregates(readings: Iterable[ToolReading], marked: Container[str] = ()) -> list[ToolReading]:
    """The repetitions where they were kept, and else their median or mean. Only JSON marks aggregates as such."""
    named = [(each, _AGGREGATE.fullmatch(each.case)) for each in readings]
    names = {each.case for each, _ in named}
    kept = []
    for reading, found in named:
        # Alone, "reduce_mean" is the name of a kernel.
        if not found or not (reading.case in marked or {f"{found[1]}_stddev", f"{found[1]}_RMS"} & names):
            kept.append(reading)
        elif found[1] not in names and found[2] == ("median" if f"{found[1]}_median" in names else "mean"):
            kept.append(reading._replace(case=found[1]))
    return kept


def _readings(rows: list[dict[str, Any]]) -> Iterator[ToolReading]:
    """Rates among the counters are worked out from the time, so only times are read."""
    rows = [row for row in rows if row.get("aggregate_name") in (None, "mean", "median", "stddev")]
    marked = {row["name"] for row in rows if row.get("run_type") == "aggregate"}
    yield from medians(without_aggregates(map(_reading, rows), marked))
    for counter in dict.fromkeys(key for row in rows for key in row if _is_time(key)):
        unit = split_unit(counter)[1]
        counted = (ToolReading(row["name"], float(row[counter]), unit) for row in rows if row.get(counter) is not None)
        for reading in medians(without_aggregates(counted, marked)):
            yield reading._replace(case=f"{reading.case} - {counter}")


def _reading(row: dict[str, Any]) -> ToolReading:
    name, unit = str(row["name"]), str(row.get("time_unit") or "ns")
    if row.get("error_occurred") or row.get("skipped"):
        reason = str(row.get("error_message") or row.get("skip_message") or "")
        return ToolReading(
            name, math.nan, unit, status="unsupported" if row.get("skipped") else "failed", reason=reason
        )
    return ToolReading(name, math.nan if row.get("real_time") is None else float(row["real_time"]), unit)
