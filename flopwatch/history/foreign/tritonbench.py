"""The CSV and the JSON of tritonbench, and the `result.json` of its nightly run."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from .dates import instant
from .headings import role_of
from .readings import ToolReading, medians
from .sheet import NUMBER, SUMMARIES, Sheet

# A provider's speed is the first of these that was measured. The others follow from it.
SPEEDS = {
    **dict.fromkeys(("latency", "cuda_time", "walltime"), "ms"),
    **{"tflops": "TFLOPS", "gbps": "GB/s", "tbps": "TB/s", "speedup": "speedup"},
}
COSTS = {"compile_time": "ms", "gpu_peak_mem": "GB", "cpu_peak_mem": "GB"}
NOT_INPUTS = {*SUMMARIES, "hashes"}
_KEY = re.compile(r"tritonbench_([^\[]+)\[x_(.*)-([^-]*)\]_(.+)", re.DOTALL)

# The operator, the input, "provider-metric" and the value.
Cell = tuple[str, str, str, Any]


def is_its(data: dict[str, Any]) -> bool:
    metrics = data.get("metrics", data)
    return isinstance(metrics, dict) and any(key.startswith("tritonbench_") for key in metrics)


def is_summary(data: dict[str, Any]) -> bool:
    """It repeats the files of its folder, and adds the commit and the GPU."""
    return "metrics" in data and is_its(data)


def read(data: dict[str, Any]) -> Iterator[ToolReading]:
    known = {key: str(value) for key, value in data.get("env", {}).items() if value != "unknown"}
    keys = ((_KEY.fullmatch(key), value) for key, value in data.get("metrics", data).items())
    time, commit_time = instant(known.get("benchmark_date")), instant(known.get("triton_commit_time"))
    commit, machine = known.get("triton_commit", ""), known.get("device", "")
    for reading in _readings((key[1], key[2], f"{key[3]}-{key[4]}", value) for key, value in keys if key):
        yield reading._replace(commit=commit, time=time, commit_time=commit_time, machine=machine)


def is_its_sheet(sheet: Sheet) -> bool:
    """After the input come columns named "provider-metric". Any others describe the input, above a row of averages."""
    parts = [heading.lower().rpartition("-") for heading in sheet.header[1:] if heading not in ("hw_roofline", "")]
    is_whole = all(provider for provider, _, _ in parts) or (sheet.separator == ";" and "average" in sheet.columns[0])
    is_history = any(role_of(heading) in ("date", "commit", "version", "build") for heading in sheet.header)
    return is_whole and not is_history and any(provider and metric in SPEEDS | COSTS for provider, _, metric in parts)


def read_sheet(sheet: Sheet, operator: str) -> Iterator[ToolReading]:
    columns = zip(sheet.header[1:], sheet.columns[1:], strict=True)
    return _readings(
        (operator, x, heading, cell)
        for heading, cells in columns
        for x, cell in zip(sheet.columns[0], cells, strict=True)
    )


def _readings(cells: Iterable[Cell]) -> Iterator[ToolReading]:
    cases: dict[tuple[str, str], dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for operator, x, heading, value in cells:
        provider, _, metric = heading.rpartition("-")
        if provider and x and x.lower() not in NOT_INPUTS:
            cases["/".join(filter(None, [operator, provider])), x if x.startswith("(") else f"({x})"][
                metric.lower()
            ] += [value]
    for (name, x), metrics in cases.items():
        speed = next((metric for metric in SPEEDS if metric in metrics), "")
        # An error's message stands in the provider's first column, whichever that is.
        first = next(iter(metrics.values()))[0]
        reason = first if isinstance(first, str) and math.isnan(_number(first)) else ""
        is_wrong = any(_number(value) == 0 for value in metrics.get("accuracy", ()))
        for metric in (metric for metric in metrics if metric == speed or metric in COSTS):
            case, unit = (f"{name}{x}", SPEEDS[metric]) if metric == speed else (f"{name}{x} - {metric}", COSTS[metric])
            if is_wrong:
                yield ToolReading(
                    case, math.nan, unit, status="wrong", reason="It failed tritonbench's check of accuracy."
                )
            else:
                values = map(_number, metrics[metric])
                yield from medians(ToolReading(case, v, unit, reason=reason * math.isnan(v)) for v in values)


def _number(value: Any) -> float:
    """A latency is text even in JSON, and a spreadsheet may have given it a decimal comma."""
    found = NUMBER.fullmatch(str(float(value) if isinstance(value, bool) else value))
    return float(found["digits"].replace(",", ".")) if found and not found["unit"] else math.nan
