"""One timed call of a script as a case. The script runs only when the call is first made."""

import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any

from ...case import Case, Unsupported
from ..draws import seed_everything
from .names import CallName
from .script_run import PlotPoint, ScriptRun, TimedCall

# A timing asks for copies of a call's tensors, which only another run of the script can make.
COPYING_SECONDS = 3.0
# A build makes the calls before the wanted one within this. On real tensors, they are skipped if the script allows.
rehearsal: list[Callable[[], AbstractContextManager[Any]]] = []


class _Stop(BaseException):
    """No more of the script is needed."""


class _RunFor(ScriptRun):
    """Up to one call."""

    def __init__(self, path: Path, arguments: Sequence[str], name: str, makes_calls: bool = False) -> None:
        super().__init__(path, arguments)
        self.name, self._has_skipped = name, False
        self._around = rehearsal[-1] if rehearsal else nullcontext if makes_calls else None
        self.found: TimedCall | None = None

    def find(self) -> TimedCall:
        seed_everything()
        try:
            with suppress(_Stop):
                self.run()
        except Exception:
            if not self._has_skipped:
                raise
            # The script needs what its earlier calls leave behind.
            return _RunFor(self.path, self.arguments, self.name, makes_calls=True).find()
        if self.found is None:
            raise Unsupported("The script times no such call under this Triton or for this target.")
        return self.found

    def on_point(self, point: PlotPoint) -> None:
        if str(point.name) == re.sub(r" \(call \d+\)", "", self.name):
            self.figure(point.name, next(iter(point.figures.values())))
            raise _Stop

    def on_call(self, call: TimedCall) -> None:
        if str(call.name) == self.name:
            self.found = call
            raise _Stop
        self._has_skipped = self._around is None
        if self._around:
            with self._around(), suppress(Exception):  # Its own case reports that.
                call()


class _RunThrough(_RunFor):
    """Through one call and on to the next, so that the script's assertions on that call are reached."""

    def on_call(self, call: TimedCall) -> None:
        if self.found:
            raise _Stop
        if str(call.name) == self.name:
            self.found = call
        call()


class ScriptCalls:
    """A script case's one input: the script's calls at one point, each with tensors of its own."""

    def __init__(self, path: Path, arguments: Sequence[str], name: str, first: "ScriptCalls | None" = None) -> None:
        self.path, self.arguments, self.name = path, arguments, name
        self._first = first or self
        self._calls: dict[str, TimedCall] = {}
        self._copying_seconds = 0.0

    def __repr__(self) -> str:
        return f"the calls of {self.name}"

    def another(self) -> "ScriptCalls":
        return ScriptCalls(self.path, self.arguments, self.name, self._first)

    def call(self, provider: str | None = None) -> Any:
        """The case's own call, or that of another provider."""
        name = self.name if provider is None else _with_provider(self.name, provider)
        if name not in self._calls:
            first, start = self._first, time.monotonic()
            if name in first._calls and first._copying_seconds > COPYING_SECONDS:
                self._calls[name] = first._calls[name]
            else:
                self._calls[name] = _RunFor(self.path, self.arguments, name).find()
                first._copying_seconds += (time.monotonic() - start) * (name in first._calls)
                first._calls.setdefault(name, self._calls[name])
        return self._calls[name]()


class _Providers(Mapping[str, Callable[[ScriptCalls], Any]]):
    """Any other provider is a baseline. Which there are is known from the suite's listing."""

    def __getitem__(self, provider: str) -> Callable[[ScriptCalls], Any]:
        return lambda calls: calls.call(provider)

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0


def script_case(path: Path, arguments: Sequence[str], name: str) -> Case:
    calls = ScriptCalls(path, arguments, name)
    return Case(name, lambda device: calls, ScriptCalls.call, baselines=_Providers())


def run_script_assertions(path: Path, arguments: Sequence[str], name: str, with_calls: bool) -> None:
    (_RunThrough if with_calls else _RunFor)(path, arguments, name).find()


def _with_provider(name: str, provider: str) -> str:
    plot, _, *point = name.split("/")
    return str(CallName(plot, provider, "".join(point)))
