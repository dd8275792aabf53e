"""The JSON that pytest-benchmark saves."""

import math
from collections.abc import Iterator
from typing import Any

from ...core.text import short
from .dates import instant
from .readings import ToolReading
from .units import SECONDS

NO_COMMIT = (None, "", "unversioned", "unknown")


def is_its(data: dict[str, Any]) -> bool:
    return "machine_info" in data and "benchmarks" in data


def read(data: dict[str, Any]) -> Iterator[ToolReading]:
    about = data.get("commit_info") or {}
    commit, commit_time = "" if about.get("id") in NO_COMMIT else str(about["id"]), instant(about.get("time"))
    if commit and about.get("dirty"):
        # The code is newer than the commit, by who knows how much.
        commit, commit_time = f"{short(commit)}+", math.nan
    host = str((data["machine_info"] or {}).get("node") or "")
    run = ToolReading(
        "", 0, SECONDS, commit=commit, time=instant(data.get("datetime")), commit_time=commit_time, host=host
    )
    for benchmark in data["benchmarks"]:
        # The full name holds the file and the parameters.
        name, stats = str(benchmark.get("fullname") or benchmark["name"]), benchmark["stats"]
        low, high = (float(stats.get(quartile, math.nan)) for quartile in ("q1", "q3"))
        value = float(stats["median" if "median" in stats else "mean"])
        yield run._replace(case=name, value=value, low=low, high=high)
