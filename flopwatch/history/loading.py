"""Tells flopwatch's own results from other histories."""

from collections.abc import Sequence
from pathlib import Path

from ..core.errors import UserError
from ..core.files import digest_of
from .foreign import foreign_files, foreign_stamp, read_foreign
from .records import read_records, stamps_of
from .table import History


def load_history(*paths: Path) -> History:
    """One file or folder of another tool's, or any number of flopwatch's folders, which need not exist yet."""
    foreign = _foreign(paths)
    return read_foreign(*foreign) if foreign else read_records(paths)


def history_stamp(*paths: Path) -> str:
    """Cheap, and different whenever `load_history` would give something else."""
    foreign = _foreign(paths)
    return foreign_stamp(*foreign) if foreign else digest_of(stamps_of(paths))


def _foreign(paths: Sequence[Path]) -> tuple[Path, list[Path]] | None:
    for path in paths:
        if path.exists() and not (path / "records").is_dir() and (files := foreign_files(path)):
            if len(paths) > 1:
                raise UserError(f"{path} is not flopwatch's own, so it cannot be shown beside others. Name it alone.")
            return path, files
    return None
