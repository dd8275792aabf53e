"""How `build` and `run` show their results."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec

from ..errors import Exit
from ..schema import BASE_CONFIG, Result
from ..text import counted, duration, short
from .console import print_json, print_table, say

MARKS = {
    "busy": "Another process was using the GPU, so this time raises no alert.",
    "throttled": "The GPU was throttling, so this time raises no alert. `flopwatch doctor` says why.",
    "unsettled": "The time had not settled, so it raises no alert.",
    "above_peak": "This is above the GPU's peak. Check the case's flops.",
    "other_device": "It was built for another card's answers, such as its number of processors. Build it here.",
}
NAMES_PER_NOTE = 4


def show_results(results: Sequence[Result], as_json: bool) -> Exit:
    if as_json:
        print_json([_as_json(result) for result in results])
    else:
        _print(results)
    return Exit.PROBLEM if any(result.status in ("wrong", "failed") for result in results) else Exit.FINE


def _as_json(result: Result) -> dict[str, Any]:
    names = (
        *("case", "target", "triton", "config", "status", "reason", "checked", "code_hash", "signals"),
        *("seconds", "tflops", "baseline_tflops", "gb_per_second", "coverage", "native", "tuned", "marks"),
        *("timing", "baselines", "previous", "gpu_seconds"),
    )
    return msgspec.to_builtins({name: getattr(result, name) for name in names})


def _print(results: Sequence[Result]) -> None:
    rows = [result for result in results if result.status != "unsupported"]
    for target in dict.fromkeys(result.target for result in rows):
        say(target, "bold")
        header = ["Case", "Triton", "Config", "Status", "Checked", ">Time", ">TFLOPS", ">GB/s", ">Of baseline"]
        header += [">Registers", ">Spills"]
        print_table(header, (_row(result) for result in rows if result.target == target))
        say()
    notes = defaultdict(list)
    for result in results:
        for note in _notes(result):
            notes[result.status, note].append(result)
    for (status, note), about in notes.items():
        names = [f"{result.case} ({short(result.triton)})" for result in about]
        listed = ", ".join(names) if len(names) <= NAMES_PER_NOTE or status in ("wrong", "failed") else None
        say(f"{listed or counted(len(names), 'result')}{'' if status == 'ok' else f', {status}'}: {note}")
    counts = Counter(result.status for result in results)
    say(", ".join(f"{count} {status}" for status, count in counts.most_common()) or "This shard has no cases.", "bold")


def _row(result: Result) -> list[Any]:
    vendor = result.baselines[0].timing if result.baselines else None
    signals = None if result.timing else result.signals
    return [
        result.case,
        short(result.triton),
        None if result.config == BASE_CONFIG else result.config,
        result.status,
        result.checked,
        duration(result.seconds),
        result.tflops and f"{result.tflops:.1f}",
        result.gb_per_second and f"{result.gb_per_second:.0f}",
        f"{vendor.paired_seconds / result.timing.paired_seconds:.3f}" if vendor and result.timing else None,
        signals and signals.registers,
        signals and signals.spills,
    ]


def _notes(result: Result) -> list[str]:
    absent = [f"The baseline {each.name} was not timed. {each.reason}" for each in result.baselines if each.reason]
    return [*filter(None, [result.reason]), *absent, *(MARKS[mark] for mark in result.marks)]
