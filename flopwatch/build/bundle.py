"""A bundle carries builds to a GPU machine with no network and no Triton. It holds data only, never Python."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from .. import cache
from ..errors import UserError
from ..files import digest, write_atomically
from ..schema import TritonInfo
from ..settings import CONFIG_NAME, Config
from ..targets import GIB, MIB, TARGETS
from .artifact import Artifact, CaseInfo

BUNDLE_FORMAT = 1
MANIFEST = "manifest.json"
MAX_MEMBER_BYTES = 256 * MIB
MAX_BUNDLE_BYTES = 8 * GIB


class Entry(msgspec.Struct, frozen=True):
    case: CaseInfo
    target: str
    triton: TritonInfo
    config: Config
    artifact: Artifact


class Versioned(msgspec.Struct, frozen=True):
    format: int


class Manifest(Versioned, frozen=True):
    entries: list[Entry]


def write_bundle(path: Path, entries: Sequence[Entry]) -> None:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(MANIFEST, msgspec.json.encode(Manifest(BUNDLE_FORMAT, list(entries))))
        for blob in sorted({blob for entry in entries for blob in entry.artifact.blobs()}):
            archive.writestr(f"blobs/{blob}", cache.get_blob(blob))
    try:
        write_atomically(path, buffer.getvalue())
    except OSError as error:
        raise UserError(
            f"Cannot write the bundle {path}: {error.strerror}. Name a file in a writable folder."
        ) from None


def read_bundle(path: Path, *, unpack: bool = True) -> list[Entry]:
    """The bundle's entries. Unpacking puts their binaries in the cache, under digests computed here."""
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = [member.file_size for member in archive.infolist()]
            if max(sizes, default=0) > MAX_MEMBER_BYTES or sum(sizes) > MAX_BUNDLE_BYTES:
                raise ValueError("it unpacks to more than 8 GiB, or holds a file of more than 256 MiB")
            entries = _entries(archive.read(MANIFEST), path)
            for blob in {blob for entry in entries for blob in entry.artifact.blobs()} if unpack else ():
                data = archive.read(f"blobs/{blob}")
                if digest(data) != blob:
                    raise ValueError(f"{blob} is damaged")
                cache.put_blob(data)
    except FileNotFoundError:
        raise UserError(f"{path} does not exist. Make a bundle with `flopwatch build --bundle FILE`.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, IsADirectoryError) as error:
        raise UserError(
            f"{path} is not a whole flopwatch bundle ({error}). Copy it again, or make one with "
            "`flopwatch build --bundle FILE`."
        ) from None
    return entries


def _entries(manifest: bytes, path: Path) -> list[Entry]:
    if (version := msgspec.json.decode(manifest, type=Versioned).format) > BUNDLE_FORMAT:
        raise UserError(f"{path} has bundle format {version}, from a newer flopwatch. Upgrade flopwatch here.")
    entries = msgspec.json.decode(manifest, type=Manifest).entries
    for entry in entries:
        problem = entry.artifact.problem
        hashes = {launch.binary.machine_hash for launch in problem.recipe.launches()} if problem else set()
        if (
            entry.target not in TARGETS
            or not CONFIG_NAME.fullmatch(entry.config.name)
            or hashes - {*entry.artifact.code}
        ):
            raise ValueError(f"its entry for {entry.case.name!r} is not valid")
    return entries
