"""A Triton's identity: the digest of its files, wherever they lie."""

import hashlib
import os
import stat
import time
from collections.abc import Iterator
from pathlib import Path

from ..core import cache
from ..core.errors import UserError
from ..core.files import digest_of

SECTION = "digests"
MAX_FILES = 50_000
# Larger files are remembered one by one, so that editing one module does not mean reading libtriton.so again.
LARGE_BYTES = 1 << 20
# A file can change again within one tick of its file system's clock, unseen by stat. The coarsest tick is 2 s.
SETTLED_NS = 2_000_000_000


def content_id(folder: Path) -> str:
    return digest_of(file_hashes(folder))


def file_hashes(folder: Path) -> dict[str, str]:
    """The SHA-256 of each file, by relative path. Files that stat shows unchanged are not read again."""
    files: dict[str, os.stat_result] = {}
    for name, status in _walk(str(folder), "", frozenset()):
        files[name] = status
        if len(files) > MAX_FILES:
            raise UserError(f"{folder} holds over {MAX_FILES} files, too many for a Triton. Check its symbolic links.")
    key = digest_of({name: _stamp(status) for name, status in files.items()})
    hashes = cache.recall(SECTION, key, dict[str, str])
    if hashes is None or hashes.keys() != files.keys():
        settled = all(map(_is_settled, files.values()))
        hashes = {name: _hash(folder / name, status) for name, status in files.items()}
        if settled:
            cache.remember(SECTION, key, hashes)
    return hashes


def counts(name: str) -> bool:
    """Bytecode and hidden files come and go with use."""
    return not (name.startswith(".") or name == "__pycache__" or name.endswith(".pyc"))


def _walk(folder: str, prefix: str, above: frozenset[int]) -> Iterator[tuple[str, os.stat_result]]:
    """Follows symbolic links, except those that dangle or lead in a circle."""
    above |= {os.stat(folder).st_ino}  # noqa: PTH116
    for entry in list(os.scandir(folder)):
        try:
            status = entry.stat()
        except OSError:
            continue
        if not counts(entry.name):
            continue
        if stat.S_ISREG(status.st_mode):
            yield prefix + entry.name, status
        elif stat.S_ISDIR(status.st_mode) and status.st_ino not in above:
            yield from _walk(entry.path, f"{prefix}{entry.name}/", above)


def _hash(path: Path, status: os.stat_result) -> str:
    key = digest_of(_stamp(status)) if status.st_size > LARGE_BYTES and _is_settled(status) else None
    if key and (known := cache.recall(SECTION, key, str)):
        return known
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    if key:
        cache.remember(SECTION, key, sha256)
    return sha256


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _is_settled(status: os.stat_result) -> bool:
    return time.time_ns() - status.st_ctime_ns > SETTLED_NS
