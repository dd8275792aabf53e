"""A native launcher or a baseline compiles in the GPU's worker. There too, each compile is a sign of life."""

import contextlib
import importlib
from collections import Counter
from typing import Any

from ..core.workers import report_progress

# Of one kernel, in all its autotune configurations. Past it the code may never stop, so the clock runs on.
MAX_COMPILES = 1000


class _Reporter:
    def __init__(self) -> None:
        self._compiles = Counter[str]()

    def __call__(self, src: Any, **_: Any) -> None:
        self._compiles[src.name] += 1
        if (count := self._compiles[src.name]) <= MAX_COMPILES:
            report_progress(f"compiled {src.name}, variant {count}")


def report_compiles() -> None:
    """Counts afresh from now on, unless users' code listens to Triton itself."""
    with contextlib.suppress(Exception):  # A baseline may need no Triton, and the installed one may be broken.
        compilation = importlib.import_module("triton").knobs.compilation
        if isinstance(compilation.listener, _Reporter | None):
            compilation.listener = _Reporter()
