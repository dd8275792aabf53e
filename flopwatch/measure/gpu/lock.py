"""Lets one flopwatch at a time use a GPU, across users and containers."""

import fcntl
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ...core.errors import UserError, log

FOLDER_VARIABLE = "FLOPWATCH_LOCKS"
ROOT = Path("/")
# Anybody may have put a link or a pipe in a shared folder.
_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


@contextmanager
def exclusive(address: str) -> Iterator[None]:
    """Keeps every other flopwatch off the GPU at that PCI address.

    No one file is shared by all containers: Docker's --device makes a new device file in each. So every file is
    locked that another might see, always in the same order.
    """
    name = re.sub(r"\W", "-", address.lower())
    chosen = os.environ.get(FOLDER_VARIABLE)
    folders = [Path(chosen)] if chosen else [ROOT / "run/lock", Path(tempfile.gettempdir())]
    with ExitStack() as held:
        locked: set[tuple[int, int]] = set()
        files = [folder / f"flopwatch-gpu-{name}.lock" for folder in folders]
        for path in (*_device_files(address.lower()), *files):
            with suppress(OSError):
                descriptor = _created(path) if path in files else os.open(path, _READ)
                held.callback(os.close, descriptor)
                status = os.fstat(descriptor)
                if (status.st_dev, status.st_ino) not in locked:
                    _wait_for(descriptor)
                    locked.add((status.st_dev, status.st_ino))
        if not locked:
            places = " or ".join(map(str, folders))
            raise UserError(f"The GPU cannot be locked in {places}. Set {FOLDER_VARIABLE} to a writable folder.")
        yield


def _device_files(address: str) -> list[Path]:
    """Only this GPU's: /dev/kfd and /dev/nvidiactl serve all of a machine's."""
    with suppress(OSError):
        information = (ROOT / "proc/driver/nvidia/gpus" / address / "information").read_text()
        return [ROOT / f"dev/nvidia{minor}" for minor in re.findall(r"Device Minor:\s*(\d+)", information)]
    return [ROOT / "dev/dri" / node.name for node in (ROOT / "sys/bus/pci/devices" / address).glob("drm/renderD*")]


def _created(path: Path) -> int:
    # Linux refuses O_CREAT on another user's file in a shared folder.
    with suppress(FileNotFoundError):
        return os.open(path, _READ)
    descriptor = os.open(path, _READ | os.O_CREAT)
    with suppress(OSError):
        os.fchmod(descriptor, 0o666)
    return descriptor


def _wait_for(descriptor: int) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        log.info("Waiting for another flopwatch that is using the GPU.")
        fcntl.flock(descriptor, fcntl.LOCK_EX)
