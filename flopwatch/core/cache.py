"""The cache: a folder of things that can be made again, shared safely by concurrent processes."""

import mmap
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from .errors import UserError
from .files import digest, write_atomically

T = TypeVar("T")

# A section is one of the cache's top folders. Pruning enters only those that hold this file.
SECTION_MARK = ".flopwatch-shelf"


class MissingBlob(UserError):
    """The blob was pruned or is damaged."""


def root() -> Path:
    if moved := os.environ.get("FLOPWATCH_CACHE"):
        return Path(moved).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "flopwatch"


def put_blob(data: bytes) -> str:
    """Stores bytes under their digest, which it returns."""
    name = digest(data)
    if not has_blob(name):
        _write("blobs", name, data)
    return name


def get_blob(name: str) -> bytes:
    data = _read("blobs", name)
    if data is None or digest(data) != name:
        raise MissingBlob(f"The cache no longer holds {name}. Run the command again to rebuild it.")
    return data


def has_blob(name: str) -> bool:
    data = _read("blobs", name)
    return data is not None and digest(data) == name


def remember(section: str, key: str, value: Any) -> None:
    """Stores a value under a digest of all that it depends on."""
    _write(section, key, msgspec.json.encode(value))


def recall(section: str, key: str, kind: type[T]) -> T | None:
    """What `remember` stored. A damaged entry counts as none."""
    try:
        return msgspec.json.decode(_read(section, key) or b"", type=kind)
    except msgspec.DecodeError:
        return None


def put_parts(section: str, key: str, parts: Iterator[bytes]) -> None:
    """Stores an entry that is too large to hold in memory."""
    _write(section, key, parts)


def mapped(section: str, key: str) -> mmap.mmap | None:
    """What `put_parts` stored. It stays readable when the entry is replaced or pruned."""
    try:
        with (path := _path(section, key)).open("rb") as file:
            path.touch()
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (OSError, ValueError):
        return None


def forget(section: str, key: str) -> None:
    _path(section, key).unlink(missing_ok=True)


def _path(section: str, key: str) -> Path:
    if not key.isalnum():
        raise MissingBlob(f"{key!r} is not a digest.")
    return root() / section / key[:2] / key


def _write(section: str, key: str, data: bytes | Iterator[bytes]) -> None:
    write_atomically(_path(section, key), data)
    (root() / section / SECTION_MARK).touch()


def _read(section: str, key: str) -> bytes | None:
    try:
        path = _path(section, key)
        data = path.read_bytes()
        path.touch()  # Pruning goes by last use.
    except (OSError, MissingBlob):
        return None
    return data
