"""How `build` and `run` show their results."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from ..core.errors import Exit
from ..core.metrics import METRICS, kept_in
from ..core.schema import BASE_CONFIG, Result
from ..core.text import counted, duration, percent, short
from ..measure.weighing import speed_ratio
from ..pipeline.model_errors import MeasuredCode, model_error
from .console import print_json, print_table, say

MARKS = {
    "busy": "Another process was using the GPU, so this time raises no alert.",
    "throttled": "The GPU was throttling, so this time raises no alert. `flopwatch doctor` says why.",
    "unsettled": "The time had not settled, so it raises no alert.",
    "no_graph": "It or a baseline crashed as a graph, and was timed without one. That time may include Python's.",
    "above_peak": "This is above the GPU's peak. Check the case's flops.",
    "other_device": "It was built for another card's answers, such as its number of processors. Build it here.",
}
NAMES_PER_NOTE = 4
# But for the predictions, they are shown only for what was not timed, whose row has the room.
TABULATED = [metric for metric in METRICS.values() if metric.heading]


def show_results(results: Sequence[Result], as_json: bool, measured: Mapping[MeasuredCode, float] = {}) -> Exit:
    """`measured` has the cycles that runners have measured, for the model's error."""
    if as_json:
        print_json([_as_json(result) | {"model_error": model_error(result, measured)} for result in results])
    else:
        _print(results, measured)
    return Exit.PROBLEM if any(result.status in ("wrong", "failed") for result in results) else Exit.FINE


def _as_json(result: Result) -> dict[str, Any]:
    names = (
        *("case", "target", "triton", "config", "status", "reason", "checked", "code_hash", "signals"),
        *("seconds", "tflops", "baseline_tflops", "gb_per_second", "coverage", "native", "tuned", "marks"),
        *("timing", "baselines", "gpu_seconds", "unknown_instructions", "unchecked_configs"),
    )
    fields = {name: getattr(result, name) for name in names} | {"previous": result.vs_last_run}
    fields |= {"predicted": result.predicted and result.predicted.as_json(), "not_predicted": result.not_predicted}
    return msgspec.to_builtins(fields | {metric.name: metric.of(result) for metric in kept_in("metrics")})


def _print(results: Sequence[Result], measured: Mapping[MeasuredCode, float]) -> None:
    rows = [result for result in results if result.status != "unsupported"]
    for target in dict.fromkeys(result.target for result in rows):
        say(target, "bold")
        header = ["Case", "Triton", "Config", "Status", "Checked", ">Time", ">TFLOPS", ">GB/s", ">Of baseline"]
        header += [*(f">{metric.heading}" for metric in TABULATED), ">Model's error"]
        print_table(
            header,
            ([*_row(result), percent(model_error(result, measured))] for result in rows if result.target == target),
        )
        say()
    notes = defaultdict(list)
    for result in results:
        for note in _notes(result):
            notes[result.status, note].append(result)
    for (status, note), about in notes.items():
        listed = _names(about) if len(about) <= NAMES_PER_NOTE or status in ("wrong", "failed") else None
        say(f"{listed or counted(len(about), 'result')}{'' if status == 'ok' else f', {status}'}: {note}")
    counts = Counter(result.status for result in results)
    say(", ".join(f"{count} {status}" for status, count in counts.most_common()) or "This shard has no cases.", "bold")


def _names(results: Sequence[Result]) -> str:
    """Each case once, with its Tritons."""
    tritons: dict[str, dict[str, None]] = defaultdict(dict)
    for result in results:
        tritons[result.case][short(result.triton)] = None
    return ", ".join(f"{case} ({', '.join(names)})" for case, names in tritons.items())


def _row(result: Result) -> list[Any]:
    vendor = result.baselines[0].timing if result.baselines else None
    values = [None if result.timing and metric.kept_in != "predicted" else metric.of(result) for metric in TABULATED]
    return [
        result.case,
        short(result.triton),
        None if result.config == BASE_CONFIG else result.config,
        result.status,
        result.checked,
        duration(result.seconds),
        result.tflops and f"{result.tflops:.1f}",
        result.gb_per_second and f"{result.gb_per_second:.0f}",
        f"{speed_ratio(vendor, result.timing):.3f}" if vendor and result.timing else None,
        *(None if value is None else metric.format(value) for metric, value in zip(TABULATED, values, strict=True)),
    ]


def _notes(result: Result) -> list[str]:
    absent = [f"The baseline {each.name} was not timed. {each.reason}" for each in result.baselines if each.reason]
    remarks = filter(None, [result.reason, result.doubt_of_signals, result.not_predicted])
    return [*remarks, *absent, *(MARKS[mark] for mark in result.marks)]
