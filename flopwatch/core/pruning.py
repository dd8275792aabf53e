"""What the cache holds, and making room in it. Files that flopwatch did not put there are never counted or removed."""

import math
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from . import cache
from .cache_folders import SECTIONS, CacheFolder
from .errors import UserError
from .files import DIGEST_CHARS

DAY_SECONDS = 86_400
UNFINISHED = "(unfinished)"
_FILE = re.compile(rf"([0-9a-f]{{2}})/(\1[0-9a-f]{{{DIGEST_CHARS - 2}}}|\.[0-9a-f]{{16}}\.tmp)")
# A staged file this old has no writer any more.
_ABANDONED_SECONDS = 3600
_UNITS = ("", "K", "M", "G", "T")


@dataclass(frozen=True)
class Item:
    kind: str
    path: Path
    bytes: int
    last_used: float
    # Of a folder, such as "Triton 3.6.0". Single files have none.
    title: str | None = None


@dataclass
class Pruned:
    removed: list[Item] = field(default_factory=list)
    in_use: list[Item] = field(default_factory=list)
    bytes_left: int = 0


def contents() -> list[Item]:
    """Least recently used first."""
    return sorted([*_folders(), *_files()], key=lambda item: item.last_used)


def prune(older_than_days: float | None = None, max_bytes: int | None = None) -> Pruned:
    """Removes what a kill left, what was last used longer ago, and the least recently used until the rest fits."""
    if older_than_days is not None and not 0 <= older_than_days < math.inf:
        raise UserError(f"--older-than takes a number of days, 0 or more, not {older_than_days}.")
    cutoff = -math.inf if older_than_days is None else time.time() - older_than_days * DAY_SECONDS
    items = sorted(contents(), key=lambda item: item.title != UNFINISHED)
    pruned = Pruned(bytes_left=sum(item.bytes for item in items))
    for item in items:
        is_over_size = max_bytes is not None and (max_bytes == 0 or pruned.bytes_left > max_bytes)
        if item.title == UNFINISHED or item.last_used < cutoff or is_over_size:
            if _remove(item):
                pruned.removed.append(item)
                pruned.bytes_left -= item.bytes
            else:
                pruned.in_use.append(item)
    return pruned


def parse_size(text: str) -> int:
    """Units are powers of 1024, as for du: 20G, 20 GB and 20GiB are the same."""
    match = re.fullmatch(r"(\d{1,18}(?:\.\d*)?|\.\d+) *(?:([KMGT])I?)?B?", text.strip().upper())
    if not match:
        raise UserError(f"{text!r} is not a size. Write it like 500M or 20G.")
    return int(float(match[1]) * 1024 ** _UNITS.index(match[2] or ""))


def format_size(size: int) -> str:
    power = min((max(size, 1).bit_length() - 1) // 10, len(_UNITS) - 1)
    return f"{size / 1024**power:.1f} {_UNITS[power]}iB" if power else f"{size} B"


def _folders() -> Iterator[Item]:
    for section in SECTIONS:
        for cached in CacheFolder.within(section):
            with suppress(FileNotFoundError):  # Another process is pruning too.
                if folders := cached.folders:
                    title = label.title if (label := cached.label) else UNFINISHED
                    last_used = max(folder.stat().st_mtime for folder in folders)
                    yield Item(section, cached.path, sum(map(_folder_bytes, folders)), last_used, title)


def _files() -> Iterator[Item]:
    for mark in cache.root().glob(f"*/{cache.SECTION_MARK}"):
        for path in mark.parent.glob("*/*"):
            with suppress(FileNotFoundError):
                if _FILE.fullmatch(f"{path.parent.name}/{path.name}") and path.is_file():
                    status = path.lstat()
                    yield Item(mark.parent.name, path, status.st_size, status.st_mtime)


def _folder_bytes(folder: Path) -> int:
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):  # A build is at work there.
                size += Path(parent, name).lstat().st_size
    return size


def _remove(item: Item) -> bool:
    try:
        if item.title is not None:
            return CacheFolder(item.path).remove_unless_used()
        if item.path.suffix == ".tmp" and time.time() - item.last_used < _ABANDONED_SECONDS:
            return False
        item.path.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"Cannot remove {item.path}: {error.strerror}. Check who owns the cache.") from error
    return True
