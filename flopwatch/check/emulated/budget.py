"""The emulator's time for one case."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Budget:
    """In CPU time, so that a busy machine checks as much as an idle one."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.process_time() + seconds

    @property
    def left(self) -> float:
        return self._end - time.process_time()

    def is_spent(self) -> bool:
        return self.left < 0

    @contextmanager
    def keeping(self, seconds: float) -> Iterator[None]:
        """Holds so much back for later."""
        self._end -= seconds
        try:
            yield
        finally:
            self._end += seconds

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For the case's own code: its inputs and its reference."""
        left = self.left
        try:
            yield
        finally:
            self._end = time.process_time() + left
