"""What the processes started by this one use."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from time import perf_counter

import psutil

from flopwatch.core.files import GIB


@dataclass
class Usage:
    seconds: float = 0
    cpu_seconds: float = 0
    # Of all the processes together. Pages that a fork shares with its parent count twice.
    peak_bytes: int = 0

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.cpu_seconds:.1f} CPU s, {self.peak_bytes / GIB:.2f} GiB"


@contextmanager
def usage_of_children() -> Iterator[Usage]:
    usage, is_over = Usage(-perf_counter(), -_cpu_seconds()), threading.Event()

    def watch() -> None:
        while not is_over.wait(0.05):
            with suppress(psutil.Error):
                usage.peak_bytes = max(usage.peak_bytes, sum(child.memory_info().rss for child in _children()))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield usage
    finally:
        is_over.set()
    usage.seconds += perf_counter()
    usage.cpu_seconds += _cpu_seconds()


def _children() -> list[psutil.Process]:
    return list(psutil.Process().children(recursive=True))


def _cpu_seconds() -> float:
    """A process that has ended counts with its parent."""
    ended = psutil.Process().cpu_times()[2:4]
    return float(sum(ended) + sum(sum(child.cpu_times()[:4]) for child in _children()))
