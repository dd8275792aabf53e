"""From a SPEC to a Triton on disk."""

import os
import re
import sysconfig
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ..core.cache_folders import CacheFolder
from ..core.errors import UserError, log
from ..core.files import digest_file
from ..core.schema import TritonInfo
from .content import content_id
from .installation import RELEASE, Triton, distribution, holds_triton, identify, installed_folder
from .tools import Unbuildable, compile_bytecode, install

if TYPE_CHECKING:
    from .mirror import Mirror

RELEASES = ("3.4.0", "3.5.1", "3.6.0", "3.7.1", "3.8.0", "3.9.0")
INSTALLED = "installed"


def default_spec() -> str:
    return INSTALLED if installed_folder() else RELEASES[-1]


def release_named(spec: str) -> str | None:
    """3.6.0, v3.6.0 and 3.6 are all 3.6.0."""
    version = spec.strip().lower().removeprefix("v")
    version += ".0" if re.fullmatch(r"\d+\.\d+", version) else ""
    return version if RELEASE.fullmatch(version) else None


class Provider:
    def __init__(self, repo: str | None = None, build_command: str | None = None) -> None:
        if build_command is not None and "{out}" not in build_command:
            raise UserError("--build-command has to name {out}, the folder in which it leaves an importable triton.")
        self.repo = repo
        self.build_command = build_command

    @cached_property
    def mirror(self) -> "Mirror":
        # GitPython cannot be imported where there is no git, and only commits need it.
        try:
            from .mirror import Mirror
        except ImportError as error:
            raise UserError("Using a commit of Triton needs git. Install it, or give a release or a wheel.") from error
        return Mirror(self.repo)

    def get(self, spec: str) -> Triton:
        """Fetches or builds it if the cache lacks it. It is safe from pruning for as long as this process lives."""
        if commit := self.commit_named(spec):
            return self._commit(commit)
        spec = spec.strip()
        if spec.lower() == INSTALLED:
            return _installed()
        if release := release_named(spec):
            return _release(release)
        path = _path(spec)
        return _wheel(path) if path.suffix == ".whl" else _folder(path)

    def commit_named(self, spec: str) -> str | None:
        """The full hash if the SPEC means a commit, and None if it means anything else. Builds nothing."""
        spec = spec.strip()
        if not spec or "\0" in spec:
            raise UserError("The Triton's name is empty. Give a release, a commit, a wheel, a folder or 'installed'.")
        if release_named(spec):
            return self.mirror.find(f"refs/tags/{spec}") if self.repo and spec.startswith("v") else None
        is_path = spec.startswith(("/", ".", "~")) or spec.endswith((".whl", "/")) or _holder(_path(spec))
        if spec.lower() == INSTALLED or is_path or (not self.repo and os.path.exists(spec)):  # noqa: PTH110
            return None
        return self.mirror.resolve(spec)

    def _commit(self, commit: str) -> Triton:
        from .source import build

        def make(out: Path, scratch: Path) -> None:
            build(self.mirror, commit, self.build_command, out, scratch)

        built = identify(_cached(f"Triton at {commit[:12]}", make, commit, self.build_command))
        info = self.mirror.info(commit)
        version = built.info.version if info.version == "0" else info.version
        return Triton(replace(info, id=built.info.id, version=version), built.path)


def _installed() -> Triton:
    if folder := installed_folder():
        return identify(folder)
    raise UserError(f"No Triton is installed. Name a release, such as --triton {RELEASES[-1]}, to have it fetched.")


def _release(version: str) -> Triton:
    folder = installed_folder()
    if folder and (installed := distribution(folder)) and installed.metadata["Version"] == version:
        triton = identify(folder)
        if triton.info.kind == "release":
            return triton

    def make(out: Path, scratch: Path) -> None:
        log.info("Downloading Triton %s.", version)
        failure = f"Cannot download Triton {version}. Check the version and the network, or give a wheel instead."
        # With "==", a vendor's index could answer with its own build, such as 3.6.0+rocm.
        install(f"triton==={version}", out, scratch, failure)

    folder = _cached(f"Triton {version}", make, version)
    return Triton(TritonInfo(id=content_id(folder / "triton"), name=version, kind="release", version=version), folder)


def _wheel(wheel: Path) -> Triton:
    def make(out: Path, scratch: Path) -> None:
        install(wheel, out, scratch, f"Cannot install {wheel}. It has to be a whole Triton wheel for this Python.")

    try:
        key = digest_file(wheel)
    except OSError as error:
        raise UserError(f"Cannot read the wheel {wheel}: {error.strerror}.") from error
    return identify(_cached(wheel.name, make, key))


def _folder(path: Path) -> Triton:
    if folder := _holder(path):
        return identify(folder)
    raise UserError(f"There is no Triton in {path}. Give a folder that holds triton/__init__.py, or a wheel.")


def _holder(path: Path) -> Path | None:
    """Also takes a checkout that was built in place, or the package's own folder."""
    candidates = [path, path / "python", *([path.parent] if path.name == "triton" else [])]
    return next(filter(holds_triton, candidates), None)


def _path(spec: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(spec)))  # noqa: PTH100, PTH111 (no error for an unknown ~user)


def _cached(title: str, fill: Callable[[Path, Path], None], *key: object) -> Path:
    def make(out: Path, scratch: Path) -> None:
        fill(out, scratch)
        if not holds_triton(out):
            raise Unbuildable(f"{title} holds no triton package.")
        compile_bytecode(out / "triton")

    # A build fits one version of Python on one kind of machine.
    return CacheFolder.of("tritons", sysconfig.get_config_var("SOABI"), *key).obtain(title, make, content_id)
