"""How `run` ends when it had several Tritons: what each move does, and what to try next."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from ..compare.moves import Move
from ..core.schema import TritonInfo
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


def specs_by_name(tritons: Sequence[TritonInfo], specs: Sequence[str] | None) -> dict[str, str]:
    """Both are in the order of the command line. If two specs gave one Triton, each goes by its own name."""
    names = [triton.name for triton in tritons]
    return dict(zip(names, specs, strict=True)) if specs and len(specs) == len(names) else {}


def program() -> list[str]:
    """As it was started, since `make run` starts one that is not on the reader's PATH."""
    started = sys.argv[0]
    if Path(started).name == "__main__.py":
        return [sys.executable, "-m", "flopwatch"]
    return ["flopwatch" if shutil.which("flopwatch") == started else started]
