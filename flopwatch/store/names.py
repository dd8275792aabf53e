"""The name that a machine's series go by."""

import re

from ..core.schema import Machine
from .disk import safe_name

STAND_IN_SUFFIX = "-stand-in"


def machine_name(machine: Machine) -> str:
    """Keeps apart the GPU models of one runner, and a stand-in from all that is real."""
    name = machine.name
    if machine.gpu and not set(_words(machine.gpu)) - {"amd", "instinct", "nvidia"} <= set(_words(name)):
        name = "-".join([name, *_words(machine.gpu)])
    name = safe_name(name)
    return name + STAND_IN_SUFFIX if machine.stand_in and not name.endswith(STAND_IN_SUFFIX) else name


def _words(text: str) -> list[str]:
    return re.findall("[a-z0-9]+", text.lower())
