"""Tells the kinds of history apart."""

from collections.abc import Sequence
from pathlib import Path

from ..asv.reader import result_files
from ..core.errors import UserError
from ..core.files import digest_of
from . import asv_folder
from .csv_file import read_csv
from .records import read_records, stamps_of
from .table import History


def load_history(*paths: Path) -> History:
    """One CSV file, one asv results folder, or any number of flopwatch's, which need not exist yet."""
    if foreign := _foreign(paths):
        return asv_folder.read_asv(foreign) if foreign.is_dir() else read_csv(foreign)
    return read_records(paths)


def history_stamp(*paths: Path) -> str:
    """Cheap, and different whenever `load_history` would give something else."""
    if foreign := _foreign(paths):
        return asv_folder.stamp_of(result_files(foreign) if foreign.is_dir() else [foreign])
    return digest_of(stamps_of(paths))


def _foreign(paths: Sequence[Path]) -> Path | None:
    foreign = [p for p in paths if p.exists() and not (p / "records").is_dir() and (not p.is_dir() or result_files(p))]
    if foreign and len(paths) > 1:
        raise UserError(f"{foreign[0]} is not flopwatch's own, so it cannot be shown beside others. Name it alone.")
    return next(iter(foreign), None)
