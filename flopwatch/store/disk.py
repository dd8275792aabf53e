"""Reading and writing in a results folder that may have come from elsewhere."""

import os
import re
import secrets
import stat
from pathlib import Path

from ..core.errors import UserError
from ..core.files import MIB, digest, write_atomically

MAX_NAME_CHARS = 80


class Damaged(UserError):
    """A file of the results folder cannot be used."""

    def __init__(self, path: Path, why: str) -> None:
        super().__init__(f"{path} {why}.")


def safe_name(text: str) -> str:
    """One part of a path. Text that had to be changed gets a digest, so that different names stay different."""
    name = re.sub(r"[^A-Za-z0-9_.+-]+", "-", text).strip(".-")[:MAX_NAME_CHARS]
    return name if name and name == text else f"{name or 'x'}-{digest(text.encode(errors='replace'))[:6]}"


def confined(path: Path, root: Path) -> Path:
    if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root)):
        raise Damaged(path, "is reached by a link that leads out of the results folder")
    return path


def read(path: Path, root: Path, limit: int) -> bytes:
    try:
        status = confined(path, root).stat()
        if not stat.S_ISREG(status.st_mode):
            raise Damaged(path, "is not a plain file")
        if status.st_size > limit:
            raise Damaged(path, f"is over the limit of {limit // MIB} MiB")
        return path.read_bytes()
    except OSError as error:
        raise Damaged(path, f"cannot be read: {error.strerror}") from error


def holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data


def write_if_changed(path: Path, root: Path, data: bytes) -> None:
    if not holds(confined(path, root), data):
        write_atomically(path, data)


def write_once(path: Path, root: Path, data: bytes) -> None:
    """The file appears whole or not at all. Raises FileExistsError if it is there with other content."""
    staged = confined(path, root).with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        write_atomically(staged, data)
        try:
            os.link(staged, path)
        except OSError:
            if not path.exists():
                staged.rename(path)  # The file system has no hard links.
            elif not holds(path, data):
                raise FileExistsError(path) from None
    finally:
        staged.unlink(missing_ok=True)
