"""Whether there may be a GPU, and who may use it, without loading torch."""

import importlib.util
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ...core.errors import UserError, log

# Triton's own launcher honours the same variable.
HIP_LIBRARY = "TRITON_LIBHIP_PATH"
DEVICE_FILES = ("/dev/kfd", "/dev/nvidiactl", "/dev/dxg")
ROCM_TORCH = (
    "For an AMD GPU, run `pip install torch --index-url https://download.pytorch.org/whl/rocm7.0`; "
    "for an NVIDIA GPU, `pip install torch`."
)


class NoGpu(Exception):
    """The message says why nothing can be timed here."""


def may_have_gpu() -> bool:
    return bool(os.environ.get(HIP_LIBRARY)) or any(Path(name).exists() for name in DEVICE_FILES)


def require_torch() -> None:
    if importlib.util.find_spec("torch") is None:
        raise UserError(
            f"This command needs torch, which is not installed. {ROCM_TORCH} Without a GPU: "
            "`pip install torch --index-url https://download.pytorch.org/whl/cpu`."
        )


@contextmanager
def exclusive(address: str) -> Iterator[None]:
    """Keeps every other flopwatch on this machine off the GPU at that PCI address."""
    name = re.sub(r"\W", "-", address.lower())
    lock = FileLock(Path(tempfile.gettempdir(), f"flopwatch-gpu-{name}.lock"), mode=0o666)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        log.info("Waiting for another flopwatch that is using the GPU.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
