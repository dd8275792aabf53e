"""Digests and atomic writes."""

import hashlib
import os
import secrets
from pathlib import Path
from typing import Any

import msgspec

DIGEST_CHARS = 32


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:DIGEST_CHARS]


def digest_of(*values: Any) -> str:
    """The digest of plain values and structs, whatever the order of their keys."""
    return digest(msgspec.json.encode(values, order="deterministic"))


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:DIGEST_CHARS]


def write_atomically(path: Path, data: bytes) -> None:
    """Readers see the old file or the whole new one, whenever the writer is killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with staged.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)
