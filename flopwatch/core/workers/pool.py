"""Runs CPU jobs side by side, reusing workers that have the right environment."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from .client import Worker

Job = TypeVar("Job")
Answer = TypeVar("Answer")


class Pool:
    def __init__(self, size: int) -> None:
        self.size = size
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._lock = threading.Lock()

    def map(self, function: Callable[[Job], Answer], jobs: Sequence[Job]) -> list[Answer]:
        """Starts the jobs in order, so put those that share an environment next to each other."""
        with ThreadPoolExecutor(self.size) as threads:
            try:
                return list(threads.map(function, jobs))
            except BaseException:
                threads.shutdown(wait=False, cancel_futures=True)
                with self._lock:
                    for worker in self._busy:
                        worker.kill()
                raise

    def call(self, environment: Mapping[str, str], function: str, *args: Any, seconds: float) -> Any:
        """Calls a function in a fresh fork of a warm worker."""
        with self._borrow(environment) as worker:
            return worker.call(function, *args, seconds=seconds, fork=True)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def _borrow(self, environment: Mapping[str, str]) -> Iterator[Worker]:
        with self._lock:
            worker = next((idle for idle in self._idle if idle.environment == environment), None)
            if worker is not None:
                self._idle.remove(worker)
            else:
                if self._idle and len(self._idle) + len(self._busy) >= self.size:
                    self._idle.pop(0).close()
                worker = Worker(environment)
            self._busy.add(worker)
        try:
            yield worker
        finally:
            with self._lock:
                self._busy.remove(worker)
                self._idle.append(worker)
