"""The site's folder. Writing a site replaces the one that was there, and never anything else."""

from pathlib import Path

from ...core.errors import UserError
from ...core.files import write_atomically

MARK = ".flopwatch-site"
WRITTEN = ("series/*.html", "series/*.svg", "pages/*.html", "data/*.csv", "badges/*.svg")


class SiteFolder:
    def __init__(self, path: Path) -> None:
        if path.exists() and not (path.is_dir() and ((path / MARK).exists() or not any(path.glob("[!.]*")))):
            raise UserError(f"{path} holds other files. Name an empty or new folder, or one that an export wrote.")
        self._path, self._written = path, set[Path]()

    def write(self, name: str, text: str) -> None:
        if not self._written:
            write_atomically(self._path / MARK, b"Written by `flopwatch export`, which replaces what is here.\n")
        write_atomically(self._path / name, text.encode(errors="replace"))
        self._written.add(self._path / name)

    def remove_stale(self) -> None:
        for stale in {path for pattern in WRITTEN for path in self._path.glob(pattern)} - self._written:
            stale.unlink()
