"""The `data.js` of github-action-benchmark, and the same data as plain JSON."""

import math
import re
from collections.abc import Iterator
from typing import Any

from ...core.errors import log
from .dates import instant
from .google_benchmark import without_aggregates
from .readings import ToolReading, medians
from .units import unit_named

BIGGER_IS_BETTER = ("benchmarkjs", "pytest", "customBiggerIsBetter")
_RANGE = re.compile(r"(?:\N{PLUS-MINUS SIGN}|\+/?-|stddev:)\s*(\d+\.?\d*(?:e[-+]?\d+)?)\s*(%?)")


def is_its(data: dict[str, Any]) -> bool:
    return isinstance(data.get("entries"), dict)


def read(data: dict[str, Any]) -> Iterator[ToolReading]:
    contrary: dict[tuple[str, str], str] = {}
    for suite, entries in data["entries"].items():
        # A commit's own timestamp is that of the repository in runs for pull requests, so its first run places it.
        first_runs: dict[str, float] = {}
        for entry in entries:
            commit, time, tool = str(entry["commit"]["id"]), instant(entry["date"]), entry.get("tool", "")
            run = {"commit": commit, "time": time, "commit_time": first_runs.setdefault(commit, time), "config": suite}
            readings = [_reading(bench, tool) for bench in entry["benches"]]
            if tool == "go":
                readings = list(_of_go(readings))
            for reading in medians(without_aggregates(readings) if tool == "googlecpp" else readings):
                if tool.startswith("custom") and unit_named(reading.unit).higher not in (None, reading.higher):
                    contrary[suite, reading.unit] = tool
                yield reading._replace(**run)
    for (suite, unit), tool in contrary.items():
        log.warning("The suite %r is %s, but has figures in %s. Those go by their unit.", suite, tool, unit)


def _reading(bench: dict[str, Any], tool: str) -> ToolReading:
    value = math.nan if bench["value"] is None else float(bench["value"])
    spread = math.nan
    # Catch2's range is in a unit of its own, which the action drops.
    if tool != "catch2" and (found := _RANGE.fullmatch(str(bench.get("range", "")).strip())):
        # pytest's is in seconds, beside a value in calls a second.
        spread = float(found[1]) * (value / 100 if found[2] else value * value if tool == "pytest" else 1)
    unit = str(bench.get("unit") or "unit")
    return ToolReading(str(bench["name"]), value, unit, tool in BIGGER_IS_BETTER, value - spread, value + spread)


def _of_go(readings: list[ToolReading]) -> Iterator[ToolReading]:
    """A line with several metrics is stored whole, with all but the first number as its unit, and then each alone."""
    whole: set[str] = set()
    for reading in readings:
        unit, *rest = reading.unit.split()
        if rest:
            whole.update(f"{reading.case} - {each}" for each in (unit, *rest[1::2]))
            yield reading._replace(unit=unit)
            for value, other in zip(rest[::2], rest[1::2], strict=True):
                yield ToolReading(f"{reading.case} - {other}", float(value), other)
        elif reading.case not in whole:
            yield reading
