"""How `run` ends when it had several Tritons: what each move does, and what to try next."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from ..compare.moves import Move
from ..pipeline.project import Project
from ..report import moves as report
from ..report.next_steps import Advisor
from .console import STYLES, say, say_wrapped


def show_moves(moves: Sequence[Move], advisor: Advisor) -> None:
    for move in moves:
        say(f"\n{report.title(move)}", "bold")
        for sentence in report.overall(move):
            say_wrapped(sentence, 2)
        for judgement in report.told(move.judgements):
            say()
            say_wrapped(report.fate(judgement), 2, STYLES[judgement.verdict if judgement.is_problem else "faster"])
            for cause in report.likeliest_causes(judgement):
                say_wrapped(cause, 4)
    say("\nWhat to try next", "bold")
    for reason, commands in advisor.after_run(moves).items():
        say("\n    ".join([f"  {reason}", *commands]))


def advisor_of(
    project: Project, specs: Sequence[str], bundle: Path | None, results: Path | None, check_seconds: float | None
) -> Advisor:
    """A bundle knows its Tritons by their names, and none of them is fetched."""
    by_name = {} if bundle else {project.provider.get(spec).info.name: spec for spec in specs}
    return Advisor(_program(), project.settings, by_name, bundle, results, check_seconds)


def _program() -> list[str]:
    """As it was started, since `make run` starts one that is not on the reader's PATH."""
    started = sys.argv[0]
    if Path(started).name == "__main__.py":
        return [sys.executable, "-m", "flopwatch"]
    return ["flopwatch" if shutil.which("flopwatch") == started else started]
