"""The commands to try after two Tritons were held against each other, each under the reason to run it."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..compare.moves import Move
from ..compare.verdict import Judgement, Verdict, worst_first
from ..core.schema import TritonInfo
from ..core.settings import Settings
from ..core.text import without_password
from ..tritons.order import triton_order
from .commands import as_words, building, locating, selecting

Steps = dict[str, list[str]]

# By a case's verdict: why to run `compare` on it, and with which further options.
COMPARING: dict[Verdict, tuple[str, ...]] = {
    Verdict.WRONG: ("To get a script that reproduces the fault with Triton alone:", "--scripts", "reproduce"),
    Verdict.FAILED: (
        "To see the traceback, and get a script for it if the fault is in a kernel or the compiler:",
        *("--verbose", "--scripts", "reproduce"),
    ),
    Verdict.SLOWER: ("To see every cause, and the instructions behind them:",),
    Verdict.SUSPECT: ("To see every cause, and the instructions behind them:",),
    Verdict.INCONCLUSIVE: ("To measure an inconclusive case for longer:",),
}
COMPARING_OUTPUTS = ("To compare the two Tritons' outputs for a case that has no reference:",)


@dataclass(frozen=True)
class Advisor:
    """What a further command needs to find the same suite, Tritons and results."""

    # The words that start flopwatch in the reader's shell.
    program: Sequence[str]
    settings: Settings
    # How each Triton was asked for, by its name.
    specs: Mapping[str, str]
    bundle: Path | None = None
    results: Path | None = None
    check_seconds: float | None = None

    def after_run(self, moves: Sequence[Move]) -> Steps:
        worst = worst_first(each for move in moves for each in move.judgements)[0]
        move = next(move for move in moves if any(each is worst for each in move.judgements))
        unheld = (each for each in move.judgements if each.lacks_values and _differs(each))
        subject = worst if worst.verdict in COMPARING else next(unheld, None)
        steps = Steps()
        if subject:
            reason, *options = COMPARING.get(subject.verdict, COMPARING_OUTPUTS)
            tritons = self._spec(move.old), self._spec(move.new)
            steps[reason] = self._judging("compare", *tritons, *selecting(subject.result), *options)
        steps |= self.after_compare(worst, move.old, move.new)
        dashboard = [*self.program, "dashboard", *as_words({"--results": self.results})]
        return steps | {"To browse the results:": [shlex.join(dashboard)]}

    def after_compare(self, worst: Judgement, old: TritonInfo, new: TritonInfo) -> Steps:
        if not worst.is_problem or worst.verdict is Verdict.MISSING:
            return {}
        good, bad, case, steps = self._spec(old), self._spec(new), selecting(worst.result), Steps()
        if worst.verdict in (Verdict.SLOWER, Verdict.SUSPECT) and (worst.result.predicted or worst.result.timing):
            steps["To see where the cycles go under each Triton:"] = self._command(
                "profile", *case, "--triton", good, "--triton", bad, *building(self.settings)
            )
        if worst.old and worst.old.result.status == "ok" and triton_order(old) < triton_order(new):
            steps["To find the first bad Triton, and write a report for its developers:"] = self._judging(
                "bisect", "--good", good, "--bad", bad, *case
            )
        return steps

    def _spec(self, triton: TritonInfo) -> str:
        return without_password(self.specs.get(triton.name, triton.name))

    def _judging(self, *words: str) -> list[str]:
        return self._command(*words, *locating(self.settings))

    def _command(self, *words: str) -> list[str]:
        seconds = self.check_seconds and f"{self.check_seconds:g}"
        shared = {"--bundle": self.bundle, "--results": self.results, "--check-seconds": seconds}
        return [shlex.join([*self.program, *words, *as_words(shared)])]


def _differs(judgement: Judgement) -> bool:
    return judgement.verdict not in (Verdict.IDENTICAL, Verdict.NEW)
