"""A program that runs a command, and kills all that it started once it ends or the guard's standard input closes.

flopwatch holds the other end of that input, so this works however flopwatch dies. Killing a process group would not
do: ninja gives each compiler a group of its own.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36
# As a shell reports them.
_NOT_FOUND = 127
_SIGNALLED = 128


def guard(command: list[str]) -> int:
    # Whoever loses a parent becomes our child, so none escapes.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    try:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    except OSError as error:
        print(error)
        return _NOT_FOUND

    def kill_when_abandoned() -> None:
        os.read(sys.stdin.fileno(), 1)
        child.kill()

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: child.kill())
    threading.Thread(target=kill_when_abandoned, daemon=True).start()
    status = child.wait()
    while orphans := list(_children()):
        for orphan in orphans:
            os.kill(orphan, signal.SIGKILL)
        for orphan in orphans:
            os.waitpid(orphan, 0)
    return status if status >= 0 else _SIGNALLED - status


def _children() -> Iterator[int]:
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # It has just ended, or is another user's, as under sudo, and cannot be killed.
            if int((process / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                os.kill(int(process.name), 0)
                yield int(process.name)


if __name__ == "__main__":
    sys.exit(guard(sys.argv[1:]))
