"""How `compare` and `gate` show their verdicts."""

from collections.abc import Sequence
from pathlib import Path

from ..compare.verdict import Judgement, exit_status, tally, worst_first
from ..core.errors import Exit
from ..core.files import write_atomically
from ..core.schema import BASE_CONFIG
from ..core.text import percent, percent_range
from ..report.verdicts import as_junit, label, sentences
from .console import print_json, print_table, say

BRIEF_DIFFS = 3
BRIEF_DIFF_LINES = 24


def show_verdicts(judgements: Sequence[Judgement], sides: str, as_json: bool, whole_diffs: bool) -> Exit:
    if as_json:
        print_json([judgement.as_json() for judgement in judgements])
        return exit_status(judgements)
    say(sides)
    ordered = worst_first(judgements)
    print_table(["Case", "Target", "Config", "Verdict", ">Throughput", "99% interval"], map(_row, ordered))
    for rank, judgement in enumerate(ordered):
        if judgement.is_notable or (whole_diffs and judgement.loops):
            say(f"\n{label(judgement.result)}: {judgement.verdict}", "bold")
            for sentence in sentences(judgement):
                say(f"  {sentence}")
            if whole_diffs or (judgement.is_problem and rank < BRIEF_DIFFS):
                _print_diff(judgement.loop_diff().splitlines(), None if whole_diffs else BRIEF_DIFF_LINES)
    say(f"\n{tally(judgements) or 'This shard has no cases.'}", "bold")
    return exit_status(judgements)


def write_reports(judgements: Sequence[Judgement], text: str, markdown: Path | None, junit: Path | None) -> None:
    if markdown:
        write_report(markdown, text.encode())
    if junit:
        write_report(junit, as_junit(judgements, "flopwatch"))


def write_report(path: Path, data: bytes) -> None:
    if path.exists():
        path.write_bytes(data)  # In place: it may be a pipe, or a file that a CI runner holds open.
    else:
        write_atomically(path, data)


def _row(judgement: Judgement) -> list[str | None]:
    result = judgement.result
    config = None if result.config == BASE_CONFIG else result.config
    verdict = f"{judgement.verdict} (excused)" if judgement.excuse else judgement.verdict.value
    return [result.case, result.target, config, verdict, percent(judgement.change), percent_range(judgement.interval)]


def _print_diff(lines: list[str], limit: int | None) -> None:
    for line in lines[:limit]:
        say(f"    {line}", {"+": "green", "-": "red"}.get(line[:1], "dim"))
    if limit and len(lines) > limit:
        say(f"    ... --diff prints the other {len(lines) - limit} lines.", "dim")
