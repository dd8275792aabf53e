"""What a job tells on the way to its answer. Each process hands that on, up to the command's own."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, get_args

Kind = Literal["progress", "traceback"]
KINDS = get_args(Kind)
Listener = Callable[[str], None]

_of_process: dict[Kind, Listener] = {}
_of_thread = threading.local()


def report_progress(doing: str) -> None:
    """A sign of life, such as "compiling gemm". It is shown, and `--timeout` counts from here."""
    report("progress", doing)


def report_tracebacks(tracebacks: Iterable[str]) -> None:
    for text in tracebacks:
        report("traceback", text)


def report(kind: Kind, text: str) -> None:
    listener_to(kind)(text)


def listener_to(kind: Kind) -> Listener:
    return getattr(_of_thread, kind, None) or _of_process.get(kind) or (lambda text: None)


def listen(kind: Kind, listener: Listener) -> None:
    """For the rest of this process, in every thread that has no listener of its own."""
    _of_process[kind] = listener


@contextmanager
def listening(kind: Kind, listener: Listener) -> Iterator[None]:
    """In this thread, which does one job at a time."""
    before = getattr(_of_thread, kind, None)
    setattr(_of_thread, kind, listener)
    try:
        yield
    finally:
        setattr(_of_thread, kind, before)


@contextmanager
def noting_tracebacks() -> Iterator[list[str]]:
    """Those that a block reports. They are handed on when it ends."""
    noted: list[str] = []
    try:
        with listening("traceback", noted.append):
            yield noted
    finally:
        report_tracebacks(noted)
