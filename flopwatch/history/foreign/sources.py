"""One file, an asv results folder, or a folder of runs, as a history."""

from pathlib import Path

from ...asv.reader import result_files
from ...core.errors import UserError
from ...core.files import MIB, digest, digest_of
from ...store import disk
from ..table import History
from .asv_folder import read_asv
from .finding import files_in
from .formats import read_file
from .paths import origin_of
from .readings import as_history
from .run_files import RunFile, combined

MAX_BYTES = 512 * MIB


def foreign_files(path: Path) -> list[Path]:
    """Those that `read_foreign` would read."""
    return result_files(path) or files_in(path) if path.is_dir() else [path]


def foreign_stamp(path: Path, files: list[Path]) -> str:
    # asv keeps its units beside the machines' folders.
    listings = [*path.glob("benchmarks.json"), *path.glob("../benchmarks.json")] if path.is_dir() else []
    stats = ((file, file.stat() if file == path else file.lstat()) for file in files + listings)
    return digest_of([(ascii(file.absolute()), status.st_size, status.st_mtime_ns) for file, status in stats])


def read_foreign(path: Path, files: list[Path]) -> History:
    """A file that is named must be readable. In a folder, one that is not is skipped."""
    if not path.is_dir():
        return _read_one(path)
    stamp = foreign_stamp(path, files)
    if result_files(path):
        readings, damaged = read_asv(path, files)
        return as_history(readings, stamp, damaged)
    read, damaged = [], []
    for file in files:
        try:
            if file.is_dir():
                raise UserError(f"{file} is a results folder of its own. Name it alone.")
            origin = origin_of(file.relative_to(path))
            read.append(RunFile(file, origin, read_file(disk.read(file, path, MAX_BYTES), file, origin)))
        except UserError as error:
            damaged.append(str(error))
    readings, problems = combined(read, path)
    return as_history(readings, stamp, damaged + problems)


def _read_one(path: Path) -> History:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES // MIB} MiB. Split it by series.")
    data, origin = path.read_bytes(), origin_of(Path(path.name))
    # The date in the name of a whole history is that of its export.
    origin = origin._replace(is_marked=False, time=float("nan"))
    readings, problems = combined([RunFile(path, origin, read_file(data, path, origin))], path.parent)
    if problems:
        raise UserError(problems[0])
    return as_history(readings, digest_of(digest(data), ascii(path.absolute())), [])
