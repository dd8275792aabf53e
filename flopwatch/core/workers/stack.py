"""Python's stack in a worker that dies or hangs. The worker prints it, and the client reads it from the output."""

import faulthandler
import functools
import os
import re
import signal
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from ..places import SourceLine, place_in
from .output import STDERR

# It has a job print its stack and die. LLVM and users' code have their own uses for the well-known signals.
GIVE_UP = signal.SIGRTMAX
_START = re.compile(r"(?:Fatal Python error: .*\n+)?Stack \(most recent call first\):\n")
_FRAME = re.compile(r'^  File "(.*)", line (\d+) in (.*)$', re.MULTILINE)


def print_stack_at_death() -> None:
    faulthandler.enable(_output(), all_threads=False)
    faulthandler.register(GIVE_UP, _output(), all_threads=False, chain=True)


@contextmanager
def giving_up_for(child: int) -> Iterator[None]:
    """While a fork does the job, the signal is meant for that."""
    faulthandler.unregister(GIVE_UP)
    signal.signal(GIVE_UP, lambda *_: os.kill(child, GIVE_UP))
    try:
        yield
    finally:
        signal.signal(GIVE_UP, signal.SIG_DFL)
        print_stack_at_death()


@functools.cache
def _output() -> int:
    """A copy, since users' code may redirect the original."""
    return os.dup(STDERR)


class LastStack:
    def __init__(self, output: str) -> None:
        self.printed_before, *stacks = _START.split(output)
        self._frames = [
            traceback.FrameSummary(file.encode().decode("unicode_escape", "replace"), int(line), name)
            for file, line, name in reversed(_FRAME.findall(stacks[0] if stacks else ""))
        ]

    @property
    def place(self) -> str | None:
        return place_in([SourceLine(frame.filename, frame.lineno or 0) for frame in self._frames])

    def as_traceback(self, ending: str) -> list[str]:
        """Empty if no stack was printed, as when the process is killed for its memory."""
        lines = ["Traceback (most recent call last):\n", *traceback.format_list(self._frames), ending]
        return ["".join(lines)] if self._frames else []
