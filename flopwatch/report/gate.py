"""What the gate says, beyond its verdicts."""

import shlex
from collections.abc import Callable

from ..compare.gate.gate import Gate
from ..compare.gate.policy import ACCEPTABLE, code_of
from ..core.text import code, code_block, short
from .verdicts import as_markdown

MAX_COMMANDS = 20
ACCEPT_ADVICE = "If this is intended, run the following and commit what it writes."


def describe_sides(gate: Gate, quote: Callable[[str], str] = str) -> str:
    old, new = map(short, gate.tritons)
    tritons = f"Triton {new}" if old == new else f"Triton {new} against {old}"
    return f"The working tree against {gate.commit[:10]}, its merge base with {quote(gate.base)}; {tritons}."


def accept_commands(gate: Gate) -> list[str]:
    acceptable = [each for each in gate.judgements if each.is_problem and each.verdict in ACCEPTABLE]
    commands = (["flopwatch", "triage", "accept", "--at", code_of(j)[:12], "--", j.result.case] for j in acceptable)
    return list(dict.fromkeys(map(shlex.join, commands)))


def gate_markdown(gate: Gate) -> str:
    commands = accept_commands(gate)[:MAX_COMMANDS]
    footer = f"{ACCEPT_ADVICE}\n\n" + code_block("\n".join(commands), "sh") if commands else ""
    return as_markdown(gate.judgements, "The flopwatch gate", describe_sides(gate, code), footer)
