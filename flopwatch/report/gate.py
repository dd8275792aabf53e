"""What the gate says, beyond its verdicts."""

from collections.abc import Callable
from pathlib import Path

from ..compare.gate.gate import Gate
from ..compare.gate.obstacles import SUBJECT
from ..compare.gate.policy import ACCEPTABLE, code_of
from ..core.text import code, short
from .commands import ACCEPT_ADVICE, accepting, accepting_outputs, advised
from .verdicts import as_markdown

OBSTACLE_ADVICE = (
    "To let this change pass without being held against its base, as one that repairs the base must, "
    "run the following and commit what it writes."
)


def describe_sides(gate: Gate, quote: Callable[[str], str] = str) -> str:
    old, new = map(short, gate.tritons)
    tritons = f"Triton {new}" if old == new else f"Triton {new} against {old}"
    return f"The working tree against {gate.commit[:10]}, its merge base with {quote(gate.base)}; {tritons}."


def accept_commands(gate: Gate, results: Path | None = None) -> list[str]:
    """`results` is the gate's own --results."""
    acceptable = [each for each in gate.judgements if each.is_problem and each.verdict in ACCEPTABLE]
    commands = [accepting(each.result.case, code_of(each), results) for each in acceptable]
    return list(dict.fromkeys(accepting_outputs(gate.judgements, results) + commands))


def remedies(gate: Gate, results: Path | None = None) -> dict[str, list[str]]:
    """The commands that let the change pass, under the advice on when to run them."""
    waivers = list(dict.fromkeys(accepting(SUBJECT, obstacle.at, results) for obstacle in gate.obstacles))
    found = {ACCEPT_ADVICE: accept_commands(gate, results), OBSTACLE_ADVICE: waivers if gate.judgements else []}
    return {advice: commands for advice, commands in found.items() if commands}


def gate_markdown(gate: Gate, results: Path | None = None, whole_diffs: bool = False) -> str:
    sides, footer = describe_sides(gate, code), advised(remedies(gate, results))
    return as_markdown(gate.judgements, "The flopwatch gate", sides, footer, gate.unsupported, whole_diffs)
