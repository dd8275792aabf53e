"""Reads any project's asv results folder, of format 1 or 2."""

import itertools
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..core.files import MIB
from ..store import disk

MAX_FILE_BYTES = 256 * MIB
MAX_COMBINATIONS = 100_000
NEWEST_FORMAT = 2
# For benchmarks that benchmarks.json no longer lists.
USUAL_UNITS = {"time": "seconds", "timeraw": "seconds", "mem": "bytes", "peakmem": "bytes"}
# What asv gives a benchmark that sets none.
NO_UNIT = "unit"
ROW_FIELDS = (
    "series",
    "case",
    "config",
    "machine",
    "unit",
    "commit",
    "status",
    "source_hash",
    "time",
    "value",
    "low",
    "high",
)
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)


def result_files(folder: Path) -> list[Path]:
    """Those of every machine in the folder, or of the one machine whose folder it is."""
    machines = [path.parent for pattern in ("*/machine.json", "machine.json") for path in folder.glob(pattern)]
    return sorted(path for machine in machines for path in machine.glob("*.json") if path.name != "machine.json")


def read_results(folder: Path, paths: list[Path]) -> tuple[list[tuple[Any, ...]], list[str]]:
    """A row of ROW_FIELDS for each result in these files of the folder, and why any file was skipped."""
    rows, damaged = [], []
    root = folder.parent if (folder / "machine.json").exists() else folder
    described: dict[str, Any] = {}
    for path in [*root.glob("benchmarks.json"), *paths]:
        try:
            data = dict(json.loads(disk.read(path, root, MAX_FILE_BYTES)))
            if path.parent == root:
                described = {name: entry for name, entry in data.items() if isinstance(entry, dict)}
            else:
                rows += list(_rows(data, path, described))
        except disk.Damaged as error:
            damaged.append(str(error))
        except MALFORMED as error:
            damaged.append(f"{path} is damaged or not asv's ({type(error).__name__}: {error}).")
    return rows, damaged


def _rows(data: dict[str, Any], path: Path, described: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
    if data["version"] > NEWEST_FORMAT:
        raise disk.Damaged(path, f"has asv's format {data['version']}, and flopwatch reads up to {NEWEST_FORMAT}")
    machine, environment = path.parent.name, str(data.get("env_name") or path.stem.partition("-")[2])
    for name, entry in data["results"].items():
        if data["version"] == 1:
            entry = _from_format_1(entry) | {"version": (data.get("benchmark_version") or {}).get(name)}
        else:
            entry = dict(zip(data["result_columns"], entry, strict=False))
        axes, prefix = entry.get("params") or [], name.rpartition(".")[2].partition("_")[0]
        if math.prod(map(len, axes)) > MAX_COMBINATIONS:
            raise disk.Damaged(path, f"gives {name} more than {MAX_COMBINATIONS:,} combinations of parameters")
        unit = str(described.get(name, {}).get("unit") or USUAL_UNITS.get(prefix, NO_UNIT))
        for index, combination in enumerate(itertools.product(*axes)):
            value, low, high = (_item(entry.get(key), index) for key in ("result", "stats_ci_99_a", "stats_ci_99_b"))
            status = "failed" if value is None else "ok" if math.isfinite(value) else "unsupported"
            case = f"{name}({', '.join(map(str, combination))})" if combination else name
            yield (
                *(f"{case} [{environment}, {machine}]", case, environment, machine, unit, str(data["commit_hash"])),
                *(status, str(entry.get("version") or ""), float(data["date"]) / 1000),
                *(
                    number if status == "ok" and number is not None and math.isfinite(number) else None
                    for number in (value, low, high)
                ),
            )


def _from_format_1(entry: Any) -> dict[str, Any]:
    if not isinstance(entry, dict):
        return {"result": entry}
    stats = entry.get("stats")
    intervals = [(each or {}).get("ci_99") or (None, None) for each in (stats if isinstance(stats, list) else [stats])]
    return entry | {"stats_ci_99_a": [low for low, _ in intervals], "stats_ci_99_b": [high for _, high in intervals]}


def _item(values: Any, index: int) -> float | None:
    """What is no number, such as the text that a tracking benchmark may return, counts as skipped."""
    value = (values[index] if index < len(values) else None) if isinstance(values, list) else values
    return None if value is None else float(value) if isinstance(value, int | float) else math.nan
