"""What flopwatch's machines, Tritons, cases and results are called, and look like, in asv's files (format 2)."""

import hashlib
import json
import math
import re
import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..core.schema import Machine, Record, Result, TritonInfo
from ..store.disk import safe_name
from ..store.names import machine_name, series_card

# asv hides the results of any other version. Raise it only when `seconds` comes to mean something else.
BENCHMARK_VERSION = "1"
_STATS = ("ci_99_a", "ci_99_b", "q_25", "q_75", "number", "repeat")
_COLUMNS = ("result", "params", "version", "started_at", "duration", *(f"stats_{name}" for name in _STATS), "samples")


@dataclass(frozen=True)
class LatestResult:
    """The latest result of a case, with the record that holds it."""

    record: Record
    result: Result
    samples: list[float]


def commit_hash(triton_name: str) -> str:
    """A commit's own hash. Releases and local builds have none, so theirs is made from the name."""
    if re.fullmatch("[0-9a-f]{40}", triton_name):
        return triton_name
    return hashlib.sha256(f"triton {triton_name}".encode()).hexdigest()[:40]


def environment_name(config: str) -> str:
    return safe_name(config)


def benchmark_name(case: str) -> str:
    """One benchmark for each kernel: the case's name without dtype and shape. The case is its parameter."""
    parts = case.split("/")
    kernel = parts[: max(1, len(parts) - 2)]
    return ".".join([*(re.sub(r"\W", "_", part, flags=re.ASCII)[:40] or "_" for part in kernel[:5]), "track_seconds"])


def by_benchmark(cases: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for case in sorted(cases):
        groups[benchmark_name(case)].append(case)
    return dict(groups)


def is_shown(machine: Machine, result: Result) -> bool:
    """asv knows only of times, so what was built but not meant to be timed there counts as not run."""
    on_its_gpu = machine.gpu is not None and machine.target in (None, result.target)
    return on_its_gpu and (result.status != "ok" or result.seconds is not None)


def machine_file(machine: Machine) -> bytes:
    return _json({**machine_params(machine), "version": 1})


def benchmarks_file(cases: Iterable[str]) -> bytes:
    benchmarks = {
        name: {
            "name": name,
            "code": "Seconds for one call of the kernel under sustained load, measured by flopwatch.",
            "type": "track",
            "unit": "seconds",
            "param_names": ["case"],
            "params": [list(map(repr, group))],
            "version": BENCHMARK_VERSION,
        }
        for name, group in by_benchmark(cases).items()
    }
    return _json({**benchmarks, "version": 2})


def results_file(triton: TritonInfo, date_ms: int, latest: dict[str, LatestResult]) -> bytes:
    """The results, by case, are those of one machine, Triton and configuration."""
    newest = max(latest.values(), key=lambda each: each.record.id)
    machine, config = newest.record.machine, newest.result.config
    rows = {name: _row([latest[case] for case in cases]) for name, cases in by_benchmark(latest).items()}
    return _json(
        {
            "version": 2,
            "commit_hash": commit_hash(triton.name),
            "date": date_ms,
            "env_name": environment_name(config),
            "python": machine.software.get("python", ""),
            "params": {**machine_params(machine), "config": config},
            "requirements": {},
            "env_vars": {},
            "durations": {},
            "result_columns": _COLUMNS,
            "results": rows,
        }
    )


def machine_params(machine: Machine) -> dict[str, str]:
    return {"machine": machine_name(machine), "gpu": series_card(machine), "arch": machine.target or ""}


def _row(latest: list[LatestResult]) -> list[Any]:
    stats = [_stats(each) for each in latest]
    spent = [each.result.gpu_seconds for each in latest if each.result.gpu_seconds]
    samples = [each.samples if stat and each.samples else None for each, stat in zip(latest, stats, strict=True)]
    return [
        [_value(each.result) for each in latest],
        [[repr(each.result.case) for each in latest]],
        BENCHMARK_VERSION,
        round(max(each.record.time for each in latest).timestamp() * 1000),
        round(math.fsum(spent), 3) if spent else None,
        *(_column([stat.get(name) for stat in stats]) for name in _STATS),
        _column(samples),
    ]


def _value(result: Result) -> float | None:
    if result.status == "unsupported":
        return math.nan
    return result.seconds if result.status == "ok" else None


def _stats(each: LatestResult) -> dict[str, float]:
    timing, samples = each.result.timing, each.samples
    if each.result.status != "ok" or not timing or not timing.interval or len(samples) < 2:
        return {}
    low, _, high = statistics.quantiles(samples, n=4, method="inclusive")
    return dict(zip(_STATS, (*timing.interval, low, high, 1, len(samples)), strict=True))


def _column(values: list[Any]) -> list[Any] | None:
    return values if any(value is not None for value in values) else None


def _json(value: dict[str, Any]) -> bytes:
    # Not msgspec: asv writes a skipped result as a bare NaN.
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode() + b"\n"
