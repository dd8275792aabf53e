"""The history in results folders. Its table is kept in the cache, and stays on disk until a part of it is read."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from ..core import cache
from ..core.files import digest_of, digest_sources
from ..core.schema import RECORD_FORMAT, Machine, TritonInfo
from .index import WEIGHING_SOURCES, RecordIndex, Stamp, index_of
from .known_tritons import KnownTritons
from .packing import packed, unpacked
from .profiles import KEY_COLUMNS, profile_columns
from .table import NUMBER_COLUMNS, TEXT_COLUMNS, History, completed, row_order

# A record that these could not read may be readable after an upgrade.
READING_SOURCES = ("core/schema.py", "store/folder.py")
TABLE_SOURCES = ("history/*.py", "core/metrics.py", "tritons/order.py", *WEIGHING_SOURCES)


class _Heading(msgspec.Struct):
    """What a history has beside its points."""

    stamp: str
    tritons: list[TritonInfo]
    machines: dict[str, Machine]
    damaged: list[str]


def stamps_of(folders: Sequence[Path]) -> list[Stamp]:
    """Every record file, oldest first. A record that two folders hold counts once."""
    found = {}
    for folder in chain.from_iterable(folder.absolute().glob("records/*/") for folder in folders):
        machine = folder.name
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.endswith(".json") and not entry.name.startswith("."):
                    status = entry.stat(follow_symlinks=False)
                    found[entry.name, machine] = entry.path, status.st_size, status.st_mtime_ns
    return [found[key] for key in sorted(found)]


def read_records(folders: Sequence[Path]) -> History:
    stamps, reader = stamps_of(folders), (RECORD_FORMAT, digest_sources(*READING_SOURCES))
    stamp = digest_of(digest_sources(*TABLE_SOURCES), reader, stamps)
    # The key is of the folders alone, so that a new table takes the old one's place on disk.
    key = digest_of([ascii(folder.absolute()) for folder in folders])
    history = _history(cache.mapped("tables", key), stamp)
    if not history:
        with suppress(OSError):
            cache.put_parts("tables", key, _table(stamps, reader, stamp))
        pa.default_memory_pool().release_unused()
        history = _history(cache.mapped("tables", key), stamp)
    # The cache may be read-only, or another process may have put its own table there.
    history = history or _history(b"".join(_table(stamps, reader, stamp)), stamp)
    assert history
    return history


def _history(table: Any, stamp: str) -> History | None:
    """None if the table is missing, damaged or of other records."""
    with suppress(ValueError, OSError, msgspec.DecodeError):
        text, columns = unpacked(table or b"")
        if (heading := msgspec.json.decode(text, type=_Heading)).stamp == stamp:
            return History(
                completed(dict(columns)),
                {triton.name: triton for triton in heading.tritons},
                heading.machines,
                heading.damaged,
                stamp=stamp,
                has_records=True,
                mapping=None if isinstance(table, bytes) else table,
            )
    return None


def _table(stamps: Sequence[Stamp], reader: object, stamp: str) -> Iterator[bytes]:
    index = index_of(stamps, reader)
    known = KnownTritons(each for page in index.pages for each in page.tritons)
    keys = dict(index.columns(("series", "commit", "time")))
    keys["commit"] = commits = known.renamed(keys["commit"])
    tritons = known.in_order(commits.categories)
    ranks = {triton.name: rank for rank, triton in enumerate(tritons)}
    keys["rank"] = np.array([ranks[name] for name in commits.categories], np.int64)[commits.codes]
    machines = {name: machine for page in index.pages for name, machine in page.machines.items()}
    heading = _Heading(stamp, tritons, machines, [problem for page in index.pages for problem in page.damaged])
    order = row_order(keys["series"], keys["rank"], keys["time"])
    others = index.columns([name for name in TEXT_COLUMNS + NUMBER_COLUMNS if name not in keys])
    columns = chain(keys.items(), others, _profiled(index))
    yield from packed(
        msgspec.json.encode(heading), ((n, each[order]) for n, each in columns if n in keys or _has_any(each))
    )


def _profiled(index: RecordIndex) -> Iterator[tuple[str, np.ndarray]]:
    if profiles := [each for page in index.pages for each in page.profiles]:
        yield from profile_columns(dict(index.columns(KEY_COLUMNS)), profiles)


def _has_any(column: Any) -> bool:
    return any(column.categories) if isinstance(column, pd.Categorical) else not np.isnan(column).all()
