"""From a SPEC to a Triton on disk."""

import glob
import os
import sysconfig
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from msgspec.structs import replace

from ..core.cache_folders import CacheFolder
from ..core.errors import UserError, log
from ..core.files import digest_file
from ..core.schema import TritonInfo
from ..core.settings import Settings
from ..core.text import without_password
from .content import content_id
from .forks import rename_to_triton
from .index import Index
from .installation import Triton, distribution, holds_triton, identify, installed_folder
from .specs import INSTALLED, PACKAGE, Pinned, commit_in, is_wheel_url, pinned_in, release_named
from .tools import Unbuildable, compile_bytecode, install

if TYPE_CHECKING:
    from .mirror import Mirror

# For when no index can be asked. Those before the first are not supported.
RELEASES = ("3.4.0", "3.5.0", "3.5.1", "3.6.0", "3.7.0", "3.7.1", "3.8.0", "3.9.0")
MAX_BUILD_MINUTES = 10_000


def default_spec() -> str:
    return INSTALLED if installed_folder() else RELEASES[-1]


class Provider:
    def __init__(
        self,
        repo: str | None = None,
        build_command: str | None = None,
        index: str | None = None,
        main_branch: str = "main",
        build_minutes: float | None = None,
    ) -> None:
        if build_command is not None and "{out}" not in build_command:
            raise UserError("--build-command has to name {out}, the folder in which it leaves an importable triton.")
        if build_minutes is not None and not 0 < build_minutes <= MAX_BUILD_MINUTES:
            raise UserError(f"build_minutes takes a number above 0 and up to {MAX_BUILD_MINUTES:,}.")
        self.repo, self.main_branch = repo, main_branch
        self.build_command, self.build_minutes = build_command, build_minutes
        self.index = Index(index)

    @classmethod
    def of(cls, settings: Settings) -> "Provider":
        index = settings.index or followed_folder(settings.nightly.follow)
        branch = settings.nightly.triton_branch
        return cls(settings.triton_repo, settings.build_command, index, branch, settings.build_minutes)

    @cached_property
    def mirror(self) -> "Mirror":
        # GitPython cannot be imported where there is no git, and only commits need it.
        try:
            from .mirror import Mirror
        except ImportError as error:
            raise UserError("Using a commit of Triton needs git. Install it, or give a release or a wheel.") from error
        return Mirror(self.repo, self.main_branch)

    def get(self, spec: str) -> Triton:
        """Fetches or builds it if the cache lacks it. It is safe from pruning for as long as this process lives."""
        if commit := self.commit_named(spec):
            return self._commit(commit)
        spec = spec.strip()
        if release := release_named(spec):
            return _release(release)
        if spec.lower() == INSTALLED:
            triton = _installed()
        elif pinned := pinned_in(spec):
            triton = self._pinned(pinned)
        elif is_wheel_url(spec):
            triton = _wheel_at(spec)
        else:
            triton = _wheel(path) if (path := _path(spec)).suffix == ".whl" else _folder(path)
        return Triton(self.placed(triton.info), triton.path)

    def placed(self, info: TritonInfo) -> TritonInfo:
        """A wheel that names its commit takes that commit's place, if the repository is known and has it."""
        if not (self.repo and (start := commit_in(info.version))):
            return info
        try:
            commit = self.mirror.find(start)
        except UserError as error:
            log.warning("%s is not ordered by its commit. %s", info.name, error)
            return info
        if commit is None:
            return info
        known = self.mirror.info(commit)
        fields = ("subject", "date", "url", "depth", "ahead", "fork_version")
        return replace(info, **{name: getattr(known, name) for name in fields})

    def commit_named(self, spec: str) -> str | None:
        """The full hash if the SPEC means a commit, and None if it means anything else. Builds nothing."""
        spec = spec.strip()
        if not spec or "\0" in spec:
            raise UserError("The Triton's name is empty. Give a release, a commit, a wheel, a folder or 'installed'.")
        if release_named(spec):
            return self.mirror.find(f"refs/tags/{spec}") if self.repo and spec.startswith("v") else None
        if pinned_in(spec) or is_wheel_url(spec):
            return None
        is_path = spec.startswith(("/", ".", "~")) or spec.endswith((".whl", "/")) or _holder(_path(spec))
        if spec.lower() == INSTALLED or is_path or (not self.repo and os.path.exists(spec)):  # noqa: PTH110
            return None
        return self.mirror.resolve(spec)

    def _commit(self, commit: str) -> Triton:
        from .source import build

        def make(out: Path, scratch: Path) -> None:
            build(self.mirror, commit, self.build_command, out, scratch, self.build_minutes)

        built = identify(_cached(f"Triton at {commit[:12]}", make, commit, self.build_command))
        info = self.mirror.info(commit)
        version = built.info.version if info.version == "0" else info.version
        return Triton(replace(info, id=built.info.id, version=version), built.path)

    def _pinned(self, pinned: Pinned) -> Triton:
        package, version = pinned
        if self.index.folder:
            # A file can be built again under its name, so it goes by its content as any other file does.
            return _wheel(self.index.wheel(package, version).path or Path())
        if package == "triton" and not self.index.location and (release := release_named(str(version))):
            return _release(release)

        def make(out: Path, scratch: Path) -> None:
            log.info("Downloading %s.", pinned)
            source = self.index.wheel(package, version).url if self.index.location else f"{package}==={version}"
            install(source, out, scratch, f"Cannot download {pinned}. Check its version, --index and the network.")

        triton = identify(_cached(str(pinned), make, str(pinned), self.index.title))
        return Triton(replace(triton.info, name=str(pinned), kind="local"), triton.path)


def followed_folder(follow: str | None) -> str | None:
    """What a nightly follows, if that is a folder of wheels and not a package's name."""
    is_folder = follow and (not PACKAGE.fullmatch(follow) or glob.glob("*.whl", root_dir=follow))  # noqa: PTH207
    return follow if is_folder else None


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


def _wheel_at(url: str) -> Triton:
    shown = without_password(url).partition("?")[0]

    def make(out: Path, scratch: Path) -> None:
        log.info("Downloading %s.", shown)
        install(
            url, out, scratch, f"Cannot install {shown}. Check the address, and that it is a wheel for this Python."
        )

    if url.lower().startswith("file:"):
        return _wheel(Path(unquote(urlsplit(url).path)))
    return identify(_cached(unquote(shown.rpartition("/")[2]), make, without_password(url)))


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
        rename_to_triton(out)
        if not holds_triton(out):
            raise Unbuildable(f"{title} holds no triton package.")
        compile_bytecode(out / "triton")

    # A build fits one version of Python on one kind of machine.
    return CacheFolder.of("tritons", sysconfig.get_config_var("SOABI"), *key).obtain(title, make, content_id)
