"""The history in any project's asv results folder."""

from pathlib import Path
from typing import Any

import numpy as np

from ..asv.reader import ROW_FIELDS, read_results, result_files
from ..core.files import digest_of
from .table import History, frame


def stamp_of(paths: list[Path]) -> str:
    return digest_of([(str(path), path.lstat().st_size, path.lstat().st_mtime_ns) for path in paths])


def read_asv(folder: Path) -> History:
    paths = result_files(folder)
    rows, damaged = read_results(folder, paths)
    columns: dict[str, Any] = {name: [row[at] for row in rows] for at, name in enumerate(ROW_FIELDS)}
    columns |= {name: np.array(columns[name], float) for name in ("time", "value", "low", "high")}
    by_date = dict.fromkeys(commit for _, commit in sorted(zip(columns["time"], columns["commit"], strict=True)))
    ranks = {commit: rank for rank, commit in enumerate(by_date)}
    columns["rank"] = [ranks[commit] for commit in columns["commit"]]
    return History(frame(columns, len(rows)), damaged=damaged, stamp=stamp_of(paths))
