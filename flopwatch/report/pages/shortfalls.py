"""What a ladder or a leaderboard cannot show as a figure. Its answer counts these, so that none passes in silence."""

from collections.abc import Collection

from ...core.schema import UNSOUND_MARKS, Result
from ...core.text import counted, short
from ..views.speed import measured_seconds

FAULTS = {"wrong": "wrong result", "failed": "failed"}
NAMED_FAULTS = 2


def faults(results: Collection[Result], triton: str) -> str:
    sentences = []
    for status, one, several in (("wrong", "is wrong", "are wrong"), ("failed", "failed", "failed")):
        if cases := list(dict.fromkeys(result.case for result in results if result.status == status)):
            who = " and ".join(cases) if len(cases) <= NAMED_FAULTS else counted(len(cases), "case")
            sentences.append(f"{who} {several if cases[1:] else one} under Triton {short(triton)}.")
    return " ".join(sentences)


def gaps(results: Collection[Result], unbuilt: int) -> str:
    right = [result for result in results if result.status == "ok"]
    untimed = sum(not measured_seconds(result) for result in right)
    counts = {
        "no timing": untimed if untimed < len(right) else 0,
        "a doubtful timing": sum(not UNSOUND_MARKS.isdisjoint(result.marks) for result in right),
        "no check": sum(not result.checked for result in right),
        "no build under this Triton": unbuilt,
    }
    sentences = [f"{counted(n, 'case')} {'has' if n == 1 else 'have'} {what}." for what, n in counts.items() if n]
    return " ".join(["Nothing here was timed."] * (0 < untimed == len(right)) + sentences)
