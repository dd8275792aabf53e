"""The commands that a report tells its reader to run."""

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ..compare.outputs import outputs_hash
from ..compare.verdict import Judgement
from ..core.schema import BASE_CONFIG, Result
from ..core.settings import Settings
from ..core.text import code_block, without_password
from ..suites.finding import joined_suite, split_suite
from ..tritons.provider import followed_folder

MAX_COMMANDS = 20
ACCEPT_ADVICE = "If this is intended, run the following and commit what it writes."


def selecting(result: Result) -> list[str]:
    """The options that select one series."""
    config = [] if result.config == BASE_CONFIG else ["--config", result.config]
    return ["-k", result.case, "--target", result.target, *config]


def locating(settings: Settings) -> list[str]:
    """The options for the same suite, Tritons, floor and blocks."""
    judging = {
        "--floor": settings.floor and str(settings.floor),
        "--settle-seconds": settings.settle_seconds and f"{settings.settle_seconds:g}",
        "--block-seconds": settings.block_seconds and f"{settings.block_seconds:g}",
    }
    return building(settings) + as_words(judging)


def building(settings: Settings) -> list[str]:
    """The options for the same suite and Tritons. A password in an address is left out."""
    given = {
        "--suite": settings.suite and _relative(*split_suite(settings.suite)),
        "--triton-repo": settings.triton_repo and without_password(settings.triton_repo),
        "--build-command": settings.build_command,
        "--index": (index := settings.index or followed_folder(settings.nightly.follow)) and without_password(index),
    }
    return as_words(given)


def as_words(options: Mapping[str, object]) -> list[str]:
    """Those that have a value."""
    return [word for option, value in options.items() if value for word in (option, str(value))]


def _relative(suite: Path, arguments: tuple[str, ...]) -> str:
    return joined_suite(os.path.relpath(suite), arguments)


def accepting(series: str, at: str, results: Path | None) -> str:
    """`results` is the --results of the command that reports."""
    folder = ["--results", str(results)] if results else []
    return shlex.join(["flopwatch", "triage", "accept", *folder, "--at", at[:12], "--", series])


def accepting_outputs(judgements: Iterable[Judgement], results: Path | None) -> list[str]:
    differing = [each for each in judgements if each.is_problem and each.outputs_differ]
    return list(dict.fromkeys(accepting(each.result.case, outputs_hash(each), results) for each in differing))


def outputs_remedies(judgements: Iterable[Judgement], results: Path | None) -> dict[str, list[str]]:
    return {ACCEPT_ADVICE: commands} if (commands := accepting_outputs(judgements, results)) else {}


def advised(remedies: Mapping[str, Sequence[str]]) -> str:
    """As Markdown: commands, under the advice on when to run them."""
    parts = []
    for advice, commands in remedies.items():
        parts += [advice, code_block("\n".join(commands[:MAX_COMMANDS]), "sh")]
        parts += [f"The log has all {len(commands)} commands."] * (len(commands) > MAX_COMMANDS)
    return "\n\n".join(parts)
