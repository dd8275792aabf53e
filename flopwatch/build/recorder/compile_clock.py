"""The CPU time that Triton's compiler takes, with that of the assembler and linker that it starts."""

import resource
from collections.abc import Callable
from pathlib import Path
from typing import Any

import triton

from ...core.files import write_atomically


class CompileClock:
    def __init__(self) -> None:
        self._seconds: dict[str, float] = {}

    @property
    def seconds(self) -> float:
        return round(sum(self._seconds.values()), 3)

    def time(self, compile: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        start = _cpu_seconds()
        kernel = compile(*args, **kwargs)
        # The worker's builds share Triton's own cache, and a kernel from there costs what it first did.
        note = Path(triton.knobs.cache.dir, f"{kernel.hash}.seconds")
        if not note.exists():
            write_atomically(note, str(_cpu_seconds() - start).encode())
        self._seconds[kernel.hash] = float(note.read_bytes())
        return kernel


def _cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)
