"""Folders in the cache that are made once, shared between processes, and not pruned while one uses them."""

import fcntl
import re
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import msgspec
from filelock import FileLock, Timeout

from . import cache
from .errors import UserError, log
from .files import DIGEST_CHARS, digest_of

FORMAT = 1
SECTIONS = ("tritons", "mirrors", "tools", "checkouts", "downloads", "ccache")
_FOLDER = re.compile(rf"([0-9a-f]{{{DIGEST_CHARS}}})(\.[0-9a-f]+\.partial)?")

# Open for as long as this process lives. The kernel drops their locks however it ends.
_held: dict[Path, IO[bytes]] = {}


class Label(msgspec.Struct, frozen=True):
    format: int
    title: str
    # What the files must still add up to.
    seal: str


@dataclass(frozen=True)
class CacheFolder:
    path: Path

    @classmethod
    def of(cls, section: str, *key: object) -> "CacheFolder":
        return cls(cache.root() / section / digest_of(FORMAT, *key))

    @classmethod
    def within(cls, section: str) -> list["CacheFolder"]:
        """Whole ones, and those of which a kill left only a part."""
        folder = cache.root() / section
        names = (_FOLDER.fullmatch(path.name) for path in folder.glob("*") if not path.is_symlink())
        found = [cls(folder / key) for key in sorted({name[1] for name in names if name})]
        return [cached for cached in found if cached._use_file.exists() or cached.label]

    @property
    def files(self) -> Path:
        return self.path / "files"

    @property
    def folders(self) -> list[Path]:
        return [folder for folder in (self.path, *self._partials()) if folder.is_dir()]

    @property
    def label(self) -> Label | None:
        try:
            return msgspec.json.decode((self.path / "label.json").read_bytes(), type=Label)
        except (OSError, msgspec.DecodeError):
            return None

    def obtain(self, title: str, make: Callable[[Path, Path], None], seal: Callable[[Path], str]) -> Path:
        """The folder's files, from `make(files, scratch)` if they are missing or no longer match their seal."""
        try:
            self._hold()
            if not self._is_sound(seal):
                with self.locked(title):
                    if not self._is_sound(seal):
                        self._make(title, make, seal)
            self.path.touch()  # Pruning goes by last use.
        except OSError as error:
            remedy = "Free some space there, or set FLOPWATCH_CACHE to another folder."
            raise UserError(f"Cannot keep {title} in the cache at {cache.root()}: {error}. {remedy}") from error
        return self.files

    @contextmanager
    def borrow(self, title: str) -> Iterator[Path]:
        """An empty folder at the same path every time, for one process at a time. It is removed afterwards."""
        self._hold()
        with self.locked(title):
            self._discard()
            try:
                self.path.mkdir()
                yield self.path
            finally:
                self._discard()

    @contextmanager
    def locked(self, title: str) -> Iterator[None]:
        lock = FileLock(self.path.with_suffix(".lock"))
        try:
            lock.acquire(timeout=1)
        except Timeout:
            log.info("Waiting for another process that is working on %s.", title)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def remove_unless_used(self) -> bool:
        with self._use_file.open("ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            self._discard()
        return True

    @property
    def _use_file(self) -> Path:
        return self.path.with_suffix(".use")

    def _hold(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if self.path not in _held or not self._use_file.exists():
            file = self._use_file.open("a+b")
            fcntl.flock(file, fcntl.LOCK_SH)
            _held[self.path] = file

    def _is_sound(self, seal: Callable[[Path], str]) -> bool:
        try:
            return (label := self.label) is not None and label.seal == seal(self.files)
        except OSError:
            return False

    def _make(self, title: str, make: Callable[[Path, Path], None], seal: Callable[[Path], str]) -> None:
        if self.path.exists():
            log.warning("The cached copy of %s is damaged, so it is made again.", title)
        self._discard()
        for other in self.within(self.path.parent.name):
            if not other.path.exists():  # What a killed process left.
                other.remove_unless_used()
        stage = self._new_partial()
        files, scratch = stage / "files", stage / "scratch"
        try:
            files.mkdir(parents=True)
            scratch.mkdir()
            make(files, scratch)
            shutil.rmtree(scratch, ignore_errors=True)
            (stage / "label.json").write_bytes(msgspec.json.encode(Label(FORMAT, title, seal(files))))
            stage.rename(self.path)
        finally:
            shutil.rmtree(stage, ignore_errors=True)

    def _discard(self) -> None:
        if self.path.exists():
            self.path.rename(self._new_partial())
        for partial in self._partials():
            shutil.rmtree(partial, ignore_errors=True)

    def _new_partial(self) -> Path:
        # Never the same name twice: the installer of a killed process may still be writing to the last one.
        return self.path.with_suffix(f".{secrets.token_hex(4)}.partial")

    def _partials(self) -> list[Path]:
        return list(self.path.parent.glob(f"{self.path.name}.*.partial"))
