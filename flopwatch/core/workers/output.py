"""A worker's standard output and error, which go to one file. Compilers write there from C++, past Python's streams."""

import contextlib
import os
from collections.abc import Callable, Iterator

STDERR = 2
# A compiler may dump its whole module after its complaint.
MAX_OUTPUT_BYTES = 32 << 20


def read_output(descriptor: int, start: int = 0) -> str:
    size = os.fstat(descriptor).st_size
    start = min(max(start, size - MAX_OUTPUT_BYTES), size)
    return os.pread(descriptor, size - start, start).decode(errors="replace")


@contextlib.contextmanager
def captured(heading: str) -> Iterator[Callable[[], str]]:
    """In a worker, gives what a block has printed so far, and takes it off the output afterwards.

    If the block kills the process or hangs, the `WorkerError` has the heading, the output and the Python stack.
    """
    start = os.fstat(STDERR).st_size
    os.write(STDERR, f"\n{heading}\n".encode())
    try:
        yield lambda: read_output(STDERR, start)
    finally:
        with contextlib.suppress(OSError):  # Outside a worker, it may be no file.
            os.ftruncate(STDERR, start)
