"""A Triton on disk: what it is, and how a subprocess comes to import it."""

import base64
import csv
import functools
import importlib.metadata
import importlib.util
import os
import re
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name

from ..core.cache_folders import CacheFolder
from ..core.errors import UserError
from ..core.files import digest_of
from ..core.schema import TritonInfo
from ..targets import target_named
from .content import content_id, counts, file_hashes
from .linker import linker_environment
from .specs import RELEASE

_VERSION = re.compile(rb"""^__version__\s*=\s*['"](\d[\w.]*)""", re.MULTILINE)


@dataclass(frozen=True)
class Triton:
    info: TritonInfo
    # The folder that holds triton/.
    path: Path

    def environment(self, target_name: str) -> dict[str, str]:
        """Variables under which a subprocess of this Python imports this build and can compile for the target."""
        needs_linker = target_named(target_name).backend == "hip"
        return import_environment(self.path) | (linker_environment(self.path / "triton") if needs_linker else {})


def import_environment(folder: Path) -> dict[str, str]:
    # Python finds the installed one by itself, and site-packages does not belong before the standard library.
    if folder == installed_folder():
        return {}
    paths = [_backend_metadata(folder), folder]
    if any(os.pathsep in str(path) for path in paths):
        raise UserError(f"PYTHONPATH cannot hold {folder}. Move it, or the cache, to a path without {os.pathsep!r}.")
    return {"PYTHONPATH": os.pathsep.join(str(path) for path in (*paths, os.environ.get("PYTHONPATH")) if path)}


def installed_folder() -> Path | None:
    spec = importlib.util.find_spec("triton")
    return Path(spec.origin).parent.parent if spec and spec.origin else None


@functools.cache
def installed_id() -> str | None:
    folder = installed_folder()
    return identify(folder).info.id if folder and holds_triton(folder) else None


def holds_triton(folder: Path) -> bool:
    return os.path.isfile(folder / "triton" / "__init__.py")  # noqa: PTH113 (Path raises on a name that is too long)


def identify(folder: Path) -> Triton:
    """Names the Triton in a folder as a release if it is an untouched one, and else by its content."""
    try:
        hashes = file_hashes(folder / "triton")
        package, version = _wheel_behind(folder) or ("triton", _version(folder))
        release = _untouched_release(folder, hashes)
    except OSError as error:
        raise UserError(f"Cannot read the Triton in {folder}, or note it in the cache: {error}.") from error
    identity = digest_of(hashes)
    if release:
        return Triton(TritonInfo(id=identity, name=release, kind="release", version=release), folder)
    name = f"{version}{'.' if '+' in version else '+'}{identity[:8]}"
    other = None if package == "triton" else package
    return Triton(TritonInfo(id=identity, name=name, kind="local", version=version, package=other), folder)


def distribution(folder: Path) -> importlib.metadata.Distribution | None:
    return next(iter(importlib.metadata.distributions(name="triton", path=[str(folder)])), None)


def _wheel_behind(folder: Path) -> tuple[str, str] | None:
    """The package and whole version that triton/ was installed as. Where several claim it, the last to be installed."""
    found = list(folder.glob("*.dist-info"))
    likely = found if len(found) == 1 else [path for path in found if "triton" in path.name.lower()]
    for path in sorted(likely, key=lambda path: -path.stat().st_mtime):
        installed = importlib.metadata.PathDistribution(path)
        owns = re.search(r"^triton/__init__\.py,", installed.read_text("RECORD") or "", re.MULTILINE)
        if owns and installed.metadata["Name"] and installed.metadata["Version"]:
            return canonicalize_name(installed.metadata["Name"]), installed.metadata["Version"]
    return None


def _version(folder: Path) -> str:
    if stated := _VERSION.search((folder / "triton" / "__init__.py").read_bytes()):
        return stated[1].decode()
    installed = distribution(folder)
    return (installed and installed.metadata["Version"] or "0").partition("+")[0]  # noqa: RUF021


def _untouched_release(folder: Path, hashes: dict[str, str]) -> str | None:
    installed = distribution(folder)
    # Installers leave direct_url.json with whatever did not come from an index (PEP 610).
    if not installed or not installed.read_text("INSTALLER") or installed.read_text("direct_url.json"):
        return None
    recorded = {
        row[0].removeprefix("triton/"): row[1]
        for row in csv.reader((installed.read_text("RECORD") or "").splitlines())
        if len(row) > 1 and row[0].startswith("triton/") and all(map(counts, row[0].split("/")))
    }
    present = {
        name: "sha256=" + base64.urlsafe_b64encode(bytes.fromhex(sha256)).decode().rstrip("=")
        for name, sha256 in hashes.items()
    }
    version = installed.metadata["Version"] or ""
    return version if recorded == present and RELEASE.fullmatch(version) else None


def _backends(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.glob("triton/backends/*") if (path / "driver.py").is_file())


def _backend_metadata(folder: Path) -> Path | None:
    """Triton finds its backends through entry points. A bare folder would get none, or another Triton's."""
    if (installed := distribution(folder)) and installed.read_text("entry_points.txt"):
        return None
    version = _version(folder)
    # A thin wrapper round the installed Triton needs that one's, which metadata of its own would hide.
    backends = _backends(folder) or (_backends(installed_folder() or folder) if installed else [])
    if not backends:
        return None

    def make(files: Path, _scratch: Path) -> None:
        metadata = files / f"triton-{version}.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: triton\nVersion: {version}\n")
        points = "".join(f"{name} = triton.backends.{name}\n" for name in backends)
        (metadata / "entry_points.txt").write_text(f"[triton.backends]\n{points}")

    return CacheFolder.of("tools", "entry points", version, backends).obtain(
        f"entry points of {version}", make, content_id
    )
