"""What a record says about where it was made."""

import importlib.metadata
import os
import platform
import re
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

from .. import __version__
from ..core.schema import Machine
from ..measure.workload import FoundGpu
from ..store.names import STAND_IN_SUFFIX
from ..targets import TARGETS

BRANDS = ("amd", "instinct", "nvidia")


def describe_machine(card: FoundGpu | None) -> Machine:
    """Its name holds the GPU's model, so that a runner whose card is changed starts new series."""
    host = os.environ.get("FLOPWATCH_MACHINE") or socket.gethostname().partition(".")[0]
    software = {"flopwatch": __version__, "python": platform.python_version()}
    with suppress(importlib.metadata.PackageNotFoundError):
        software["torch"] = importlib.metadata.version("torch")
    if card is None:
        return Machine(name=f"{host}-cpu", host=host, software=software)
    target = card.target
    words = [word for word in re.findall("[A-Za-z0-9]+", target.card) if word.lower() not in BRANDS]
    if target.can_be_partitioned and target.processors != TARGETS[target.name].processors:
        words.append(f"{target.processors}cu")
    return Machine(
        name="-".join([host, *words]) + STAND_IN_SUFFIX * card.stand_in,
        host=host,
        gpu=target.card,
        target=target.name,
        processors=target.processors,
        software=software | card.software,
        stand_in=card.stand_in,
    )


def revision_of(suite: Path) -> str | None:
    """The commit that holds the suite, with "+" if the suite has changed since. None outside git."""
    folder = suite if suite.is_dir() else suite.parent

    def git(*arguments: str) -> str:
        return subprocess.run(["git", "-C", folder, *arguments], capture_output=True, text=True).stdout.strip()

    with suppress(OSError):
        if git("ls-files", "--", str(suite)) and (commit := git("rev-parse", "--verify", "--quiet", "HEAD")):
            return commit + "+" * bool(git("--no-optional-locks", "status", "--porcelain", "--", str(suite)))
    return None
