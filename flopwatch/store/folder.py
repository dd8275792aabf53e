"""The results folder: immutable records, each with its raw samples. docs/reference/store.md describes the layout."""

import codecs
import gzip
import io
import os
import re
import secrets
import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

import msgspec

from ..core.errors import UserError, log, shorten
from ..core.files import MIB, digest
from ..core.schema import RECORD_FORMAT, Machine, Record, Samples
from . import disk
from .disk import Damaged

MAX_RECORD_BYTES = 64 * MIB
MAX_SAMPLES_BYTES = 128 * MIB
MAX_LOOP_BYTES = 8 * MIB
# A folder with a file of this name takes no record from a stand-in for a GPU.
REAL_ONLY = "REAL_GPUS_ONLY"

_GITIGNORE = b"# Derived from the records, or left by a writer that was killed.\n/asv/\n/.asv-state/\n.*.tmp\n"
_ID = re.compile(r"[A-Za-z0-9][\w.+-]{0,127}", re.ASCII)
_SAMPLES_SUFFIX = ".samples.json.gz"

T = TypeVar("T", "_SampleFile", Record)


class _Header(msgspec.Struct):
    format: int


class _SampleFile(msgspec.Struct):
    format: int
    samples: list[Samples]


def new_record_id(time: datetime) -> str:
    """Sorts by time, and differs between runners that start together."""
    return f"{_aware(time).astimezone(UTC):%Y%m%dT%H%M%S.%f}Z-{secrets.token_hex(4)}"


class Store:
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        # What was skipped so far, and why.
        self.damaged: dict[Path, str] = {}
        if self.path.exists() and not self.path.is_dir():
            raise UserError(f"{self.path} is a file. Give --results a folder.")

    def check_accepts(self, machine: Machine) -> None:
        """Call it before measuring, so that no GPU time is spent on a record that cannot be stored."""
        nearest = next(folder for folder in (self.path.absolute(), *self.path.absolute().parents) if folder.exists())
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise UserError(f"Cannot write to {self.path}: {nearest} is not a writable folder. Change --results.")
        if machine.stand_in and (self.path / REAL_ONLY).exists():
            raise UserError(
                f"{self.path} is for real measurements, and this GPU library is a stand-in. "
                "Give --results another folder."
            )

    def add(self, record: Record, samples: Sequence[Samples] = (), loops: Iterable[str] = ()) -> Path:
        """Writes the record last, so that whoever sees it also finds what it refers to."""
        self.check_accepts(record.machine)
        if not _ID.fullmatch(record.id):
            raise UserError(f"{record.id!r} cannot be the id of a record. Use new_record_id().")
        path = self.path / "records" / disk.safe_name(record.machine.name) / f"{record.id}.json"
        text = _encode(record)
        _decode(path, text, Record, MAX_RECORD_BYTES)  # Never store what could not be read back.
        try:
            if path.exists() and not disk.holds(path, text):
                raise FileExistsError(path)
            self.ignore_derived_files()
            for loop in map(str.encode, loops):
                disk.write_if_changed(self._loop_path(digest(loop)), self.path, loop)
            if samples:
                packed = gzip.compress(msgspec.json.encode(_SampleFile(RECORD_FORMAT, list(samples))), mtime=0)
                disk.write_once(path.with_name(record.id + _SAMPLES_SUFFIX), self.path, packed)
            disk.write_once(path, self.path, text)
        except OSError as error:
            if isinstance(error, FileExistsError) and error.errno is None:
                raise UserError(f"{error} already holds something else, and records are never replaced.") from None
            raise UserError(f"Cannot write to {self.path}: {error}. Free some space, or change --results.") from error
        return path

    def ignore_derived_files(self) -> None:
        if not (self.path / ".gitignore").exists():
            disk.write_if_changed(self.path / ".gitignore", self.path, _GITIGNORE)

    def record_files(self) -> list[Path]:
        """Oldest first, over all machines."""
        files = (path for path in self.path.glob("records/*/*.json") if not path.name.startswith("."))
        return sorted(files, key=lambda path: (path.name, path.parent.name))

    def holds(self, record_id: str) -> bool:
        return bool(_ID.fullmatch(record_id)) and any(self.path.glob(f"records/*/{record_id}.json"))

    def read(self, path: Path) -> Record:
        """Raises Damaged, a UserError, if the file is not a record that this release can read."""
        record = _decode(path, disk.read(path, self.path, MAX_RECORD_BYTES), Record, MAX_RECORD_BYTES)
        return record if record.time.tzinfo else msgspec.structs.replace(record, time=_aware(record.time))

    def read_or_warn(self, path: Path, quiet: bool = False) -> Record | None:
        """With `quiet`, a damaged file is only noted in `damaged`."""
        try:
            return self.read(path)
        except Damaged as error:
            self._skip(path, error, quiet)
            return None

    def records(self, newest_first: bool = False) -> Iterator[Record]:
        seen = set()
        for path in self.record_files()[:: -1 if newest_first else 1]:
            # A record that was copied in under a second name counts once.
            if (record := self.read_or_warn(path)) and (record.id, record.machine.name) not in seen:
                seen.add((record.id, record.machine.name))
                yield record

    def samples(self, record_id: str) -> list[Samples]:
        """Empty if the record has none, or they are damaged."""
        for path in self.path.glob(f"records/*/{record_id}{_SAMPLES_SUFFIX}") if _ID.fullmatch(record_id) else ():
            try:
                packed = disk.read(path, self.path, MAX_SAMPLES_BYTES)
                return _decode(path, _unpack(path, packed), _SampleFile, MAX_SAMPLES_BYTES).samples
            except Damaged as error:
                self._skip(path, error)
        return []

    def loop(self, name: str) -> str | None:
        """The hot loop's text, by its digest."""
        if not _ID.fullmatch(name) or not (path := self._loop_path(name)).exists():
            return None
        try:
            data = disk.read(path, self.path, MAX_LOOP_BYTES)
            # Git may have changed the line endings.
            for text in (data, data.replace(b"\r\n", b"\n")):
                if digest(text) == name:
                    return text.decode(errors="replace")
            raise Damaged(path, "does not match its digest")
        except Damaged as error:
            self._skip(path, error)
            return None

    def _loop_path(self, name: str) -> Path:
        return self.path / "loops" / f"{name}.txt"

    def _skip(self, path: Path, error: Damaged, quiet: bool = False) -> None:
        if path not in self.damaged and not quiet:
            log.warning("%s It is skipped.", error)
        self.damaged[path] = str(error)


def _encode(record: Record) -> bytes:
    """One result to a line, for diff and grep."""
    head = msgspec.json.encode(msgspec.structs.replace(record, results=())).removesuffix(b"]}")
    return head + b"\n" + b",\n".join(map(msgspec.json.encode, record.results)) + b"\n]}\n"


def _decode(path: Path, data: bytes, kind: type[T], limit: int) -> T:
    if len(data) > limit:
        raise Damaged(path, f"is over the limit of {limit // MIB} MiB")
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        try:
            value = msgspec.json.decode(data, type=kind)
        except msgspec.ValidationError:
            # A newer file need not fit today's schema.
            _refuse_newer(path, msgspec.json.decode(data, type=_Header).format)
            raise
        _refuse_newer(path, value.format)
        return value
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Damaged(path, f"is damaged or not flopwatch's ({shorten(str(error))})") from error


def _refuse_newer(path: Path, found: int) -> None:
    if found > RECORD_FORMAT:
        raise Damaged(path, f"has format {found}, and this flopwatch reads up to {RECORD_FORMAT}: upgrade it")


def _unpack(path: Path, packed: bytes) -> bytes:
    """Stops just past the limit, however far the file would expand."""
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(packed)).read(MAX_SAMPLES_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise Damaged(path, f"is damaged ({error})") from error


def _aware(time: datetime) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=UTC)
