"""How far a long step has got, on standard error: as a bar on a terminal, and else as a line now and then."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from ..core.errors import log
from ..core.text import printable
from ..core.workers.reports import listening
from ..pipeline.pipeline import Doing

LINE_SECONDS = 10.0
JOBS_SHOWN = 4


@contextmanager
def progress(title: str, total: int | None) -> Iterator[Doing]:
    step, console = _Step(title, total), Console(stderr=True)
    is_live = console.is_terminal and not console.is_dumb_terminal
    with Live(step, console=console, transient=True) if is_live else _lines(step):
        yield step.doing


class _Step:
    def __init__(self, title: str, total: int | None) -> None:
        self.title, self.total = title, total
        self._done, self._start = 0, time.monotonic()
        self._under_way: dict[object, str] = {}
        self._lock = threading.Lock()

    @contextmanager
    def doing(self, name: str) -> Iterator[None]:
        job = object()

        def note(detail: str) -> None:
            with self._lock:
                if job in self._under_way:  # A cluster's report may come late.
                    self._under_way[job] = f"{name}: {detail}"

        with self._lock:
            self._under_way[job] = name
        with listening("progress", note):
            yield
        with self._lock:
            del self._under_way[job]
            self._done += 1

    def __str__(self) -> str:
        jobs = "; ".join(self._jobs())
        return f"{self.title}: {self._count()}.{f' Under way: {jobs}.' if jobs else ''}"

    def __rich__(self) -> Group:
        heading = Table.grid(padding=(0, 1))
        heading.add_row(self.title, ProgressBar(self.total, self._done, width=30), self._count())
        return Group(heading, *(Text(f"  {printable(job)}") for job in self._jobs()))

    def _count(self) -> str:
        minutes, seconds = divmod(int(time.monotonic() - self._start), 60)
        return f"{f'{self._done} of {self.total} done after ' if self.total else ''}{minutes}:{seconds:02}"

    def _jobs(self) -> list[str]:
        """The oldest first."""
        with self._lock:
            jobs = list(self._under_way.values())
        return jobs if len(jobs) <= JOBS_SHOWN else [*jobs[:JOBS_SHOWN], f"and {len(jobs) - JOBS_SHOWN} more"]


@contextmanager
def _lines(step: _Step) -> Iterator[None]:
    ended = threading.Event()

    def tell() -> None:
        while not ended.wait(LINE_SECONDS):
            log.info("%s", step)

    if step.total:
        log.info("%s (%d).", step.title, step.total)
    teller = threading.Thread(target=tell, daemon=True)
    teller.start()
    try:
        yield
    finally:
        ended.set()
        teller.join()
