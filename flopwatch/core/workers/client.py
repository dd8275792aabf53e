"""Starts a worker, calls functions in it, and explains its death."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from ..errors import UserError, at, shorten
from ..places import without_paths
from .output import read_output
from .reports import KINDS, report, report_tracebacks
from .stack import GIVE_UP, LastStack

LAST_WORDS_CHARS = 600
# Loading torch from a cold disk can take minutes, and is no case's fault.
START_SECONDS = 600
# A job that reports for ever must end too.
MAX_REPORTS = 100_000
# For a hung job to print its stack. One that is stuck in the GPU's driver never does.
GIVE_UP_SECONDS = 10
# Builds and emulated checks must not wake a GPU that another process is timing.
HIDDEN_GPUS = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "-1"}


class WorkerError(Exception):
    """The call raised, crashed or hung. The message is fit to be a result's reason."""

    def __init__(self, reason: str, ending: str = "", output: str = "", place: str | None = None) -> None:
        super().__init__(at(place, reason))
        # If the process died or hung: a sentence that says how, all that the call printed, and where it was.
        self.ending = ending
        self.output = output
        self.place = place


class Hung(WorkerError):
    """The call took too long."""


class Worker:
    """A Python process with its own environment. It starts at the first call, and again after it dies."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.environment = dict(environment)
        self._warm: set[str] = set()
        self._process: subprocess.Popen[bytes] | None = None
        self._resources = contextlib.ExitStack()

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def running(self) -> bool:
        return self._process is not None

    def call(self, function: str, *args: Any, seconds: float, fork: bool = False) -> Any:
        """Calls `module:name`. With `fork`, in a copy of the worker that is thrown away afterwards.

        It is hung after `seconds` without an answer or a `report_progress`.
        The module's `warm_up` runs before its first call, in the worker itself and outside the time allowed.
        """
        if self._process is None:
            self._start()
        if (module := function.partition(":")[0]) not in self._warm:
            self._request(f"{module}:warm_up", (), START_SECONDS, fork=False)
            self._warm.add(module)
        return self._request(function, args, seconds, fork)

    def kill(self) -> None:
        """Ends the process and its children. Safe from another thread."""
        if (process := self._process) is not None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    def close(self) -> None:
        if self._process is not None:
            self.kill()
            # A process stuck in the GPU driver cannot be killed, and must not hold up the run.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(timeout=30)
            self._process = None
        self._resources.close()

    def _start(self) -> None:
        self._warm.clear()
        keep = self._resources.enter_context
        folder = keep(tempfile.TemporaryDirectory(prefix="flopwatch-", ignore_cleanup_errors=True))
        self._output = keep(Path(folder, "output").open("a+b")).fileno()  # noqa: SIM115
        self._connection, theirs = Pipe()
        keep(self._connection)
        lifeline, holder = os.pipe()
        self._resources.callback(os.close, holder)
        with theirs, os.fdopen(lifeline):
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.server", str(theirs.fileno()), str(lifeline)],
                env={**os.environ, **self.environment, "TRITON_CACHE_DIR": str(Path(folder, "triton"))},
                pass_fds=(theirs.fileno(), lifeline),
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=self._output,
                start_new_session=True,
            )

    def _request(self, function: str, args: tuple[Any, ...], seconds: float, fork: bool) -> Any:
        assert self._process is not None
        os.ftruncate(self._output, 0)
        try:
            self._connection.send((function, args, fork))
            kind, value = self._reply(seconds)
        except (EOFError, ConnectionError):
            death = self._death(self._process.wait())
            self.close()
            raise death from None
        if kind == "value":
            return value
        if kind == "usage":
            raise UserError(value)
        raise self._death(value) if kind == "exit" else WorkerError(value)

    def _reply(self, seconds: float) -> tuple[str, Any]:
        """Hands on what the job reports before it. Each report starts the clock again."""
        lately = ""
        for _ in range(MAX_REPORTS):
            if not self._connection.poll(seconds):
                ending = f"It hung: no result after {seconds:g} s. If it needs longer, raise --timeout."
                raise self._give_up(ending, lately)
            kind, value = self._connection.recv()
            if kind not in KINDS:
                return kind, value
            report(kind, value)
            lately = f" Its last sign of life: {value}."
        raise self._give_up(f"It hung: no result after {MAX_REPORTS:,} signs of life. Does it loop for ever?", lately)

    def _give_up(self, ending: str, lately: str) -> Hung:
        assert self._process is not None
        self._process.send_signal(GIVE_UP)
        deadline = time.monotonic() + GIVE_UP_SECONDS
        with contextlib.suppress(EOFError, ConnectionError):
            while self._connection.poll(max(deadline - time.monotonic(), 0)) and self._connection.recv()[0] in KINDS:
                pass
        output = read_output(self._output)
        self.close()
        stack = LastStack(output)
        report_tracebacks(stack.as_traceback(ending))
        return Hung(ending + lately, ending, output, stack.place)

    def _death(self, status: int) -> WorkerError:
        how = f"exited with status {status}" if status >= 0 else f"was killed by {_signal_name(-status)}"
        ending, output = f"It crashed: the process {how}.", read_output(self._output)
        stack = LastStack(output)
        report_tracebacks(stack.as_traceback(ending))
        words = without_paths(stack.printed_before[-LAST_WORDS_CHARS:].strip())
        reason = shorten(ending + (f" Its last output:\n{words}" if words else ""))
        return WorkerError(reason, ending, output, stack.place)


def _signal_name(number: int) -> str:
    return next((known.name for known in signal.Signals if known == number), f"signal {number}")
