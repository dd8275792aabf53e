"""A bundle carries builds to a GPU machine with no network and no Triton. It holds data only, never Python."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from ..core import cache
from ..core.errors import UserError
from ..core.files import GIB, MIB, digest, write_atomically
from ..core.schema import TritonInfo
from ..core.settings import CONFIG_NAME, Config
from ..suites.selection import Selection
from ..targets import TARGETS
from .artifact import Artifact, CaseInfo
from .builds import Build

BUNDLE_FORMAT = 2
MANIFEST = "manifest.json"
MAX_MEMBER_BYTES = 256 * MIB
MAX_BUNDLE_BYTES = 8 * GIB


class BundledBuild(msgspec.Struct, frozen=True):
    case: CaseInfo
    target: str
    triton: TritonInfo
    config: Config
    artifact: Artifact


class Versioned(msgspec.Struct, frozen=True):
    format: int


class Manifest(Versioned, frozen=True):
    entries: list[BundledBuild]


def write_bundle(path: Path, bundled: Sequence[BundledBuild]) -> None:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(MANIFEST, msgspec.json.encode(Manifest(BUNDLE_FORMAT, list(bundled))))
        for blob in sorted({blob for built in bundled for blob in built.artifact.blobs()}):
            archive.writestr(f"blobs/{blob}", cache.get_blob(blob))
    try:
        write_atomically(path, buffer.getvalue())
    except OSError as error:
        raise UserError(
            f"Cannot write the bundle {path}: {error.strerror}. Name a file in a writable folder."
        ) from None


def read_bundle(path: Path, *, unpack: bool = True) -> list[BundledBuild]:
    """The bundle's builds. Unpacking puts their binaries in the cache, under digests computed here."""
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = [member.file_size for member in archive.infolist()]
            if max(sizes, default=0) > MAX_MEMBER_BYTES or sum(sizes) > MAX_BUNDLE_BYTES:
                raise ValueError("it unpacks to more than 8 GiB, or holds a file of more than 256 MiB")
            bundled = _validated(archive.read(MANIFEST), path)
            for blob in {blob for built in bundled for blob in built.artifact.blobs()} if unpack else ():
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
    return bundled


def _validated(manifest: bytes, path: Path) -> list[BundledBuild]:
    if (version := msgspec.json.decode(manifest, type=Versioned).format) > BUNDLE_FORMAT:
        raise UserError(f"{path} has bundle format {version}, from a newer flopwatch. Upgrade flopwatch here.")
    bundled = msgspec.json.decode(manifest, type=Manifest).entries
    for built in bundled:
        problem = built.artifact.problem
        hashes = {launch.binary.machine_hash for launch in problem.recipe.launches()} if problem else set()
        if (
            built.target not in TARGETS
            or not CONFIG_NAME.fullmatch(built.config.name)
            or hashes - {*built.artifact.code}
        ):
            raise ValueError(f"its build of {built.case.name!r} is not valid")
    return bundled


def save_bundle(path: Path, builds: Sequence[Build]) -> None:
    write_bundle(path, [BundledBuild(b.case, b.target, b.triton, b.config, b.artifact) for b in builds])


def load_bundle(path: Path, selection: Selection, tritons: Sequence[str] = ()) -> list[Build]:
    """The bundle's builds that the selection and the Tritons' names ask for."""
    bundled = read_bundle(path)
    wanted = {
        "target": (selection.targets, lambda built: built.target),
        "configuration": ([config.name for config in selection.configs], lambda built: built.config.name),
        "Triton": ([name.removeprefix("v") for name in tritons], lambda built: built.triton.name),
    }
    for what, (names, name_of) in wanted.items():
        held = list(dict.fromkeys(map(name_of, bundled)))
        chosen = [_held_as(name, held, what, path) for name in names]
        if chosen:
            bundled = sorted((e for e in bundled if name_of(e) in chosen), key=lambda e: chosen.index(name_of(e)))
    cases = set(selection.choose(list(dict.fromkeys(built.case.name for built in bundled)))) if bundled else set()
    return [
        Build(selection.suite, e.case, e.target, e.triton, e.config, e.artifact)
        for e in bundled
        if e.case.name in cases
    ]


def _held_as(name: str, held: list[str], what: str, path: Path) -> str:
    """A release may lack its last zero, and a commit may be cut short."""
    found = [each for each in held if each in (name, f"{name}.0") or (len(name) >= 7 and each.startswith(name))]
    if not found:
        raise UserError(f"{path} holds no build for the {what} {name}. It has: {', '.join(held) or 'nothing'}.")
    return name if name in found else found[0]
