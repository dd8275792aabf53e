"""Sizes, digests and atomic writes."""

import functools
import hashlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

DIGEST_CHARS = 32
KIB = 1024
MIB = 1024 * KIB
GIB = 1024 * MIB


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:DIGEST_CHARS]


def digest_of(*values: Any) -> str:
    """The digest of plain values and structs, whatever the order of their keys."""
    return digest(msgspec.json.encode(values, order="deterministic"))


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:DIGEST_CHARS]


@functools.cache
def digest_sources(*patterns: str) -> str:
    """Of flopwatch's own files, so that what they cached is not used by another version of them."""
    matches = [sorted(Path(__file__).parents[1].glob(pattern)) for pattern in patterns]
    assert all(matches), f"One of {patterns} matches no file."
    return digest_of([digest_file(path) for paths in matches for path in paths])


def decode_text(data: bytes) -> str:
    """A file as an editor or a spreadsheet may have saved it."""
    try:
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def write_atomically(path: Path, data: bytes | Iterator[bytes]) -> None:
    """Readers see the old file or the whole new one, whenever the writer is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with staged.open("wb") as file:
            file.writelines(data if isinstance(data, Iterator) else [data])
            file.flush()
            os.fsync(file.fileno())
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)
