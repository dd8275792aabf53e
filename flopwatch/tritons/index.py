"""The wheels that a package index, a page of links or a folder offers for this Python."""

import ast
import glob
import importlib.util
import os
import re
import ssl
import subprocess
import sys
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import Version

from ..core.errors import UserError, shorten
from ..core.text import without_password
from .tools import Unbuildable

REQUEST_SECONDS = 30
PYPI = "https://pypi.org/simple"
_PIP_SETTING = re.compile(r"^(global|install|:env:)\.([\w-]+)=(.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Wheel:
    version: Version
    url: str
    # If it lies on this machine.
    path: Path | None
    # When it was uploaded or written, if that is known.
    date: datetime | None


class Index:
    def __init__(self, location: str | None = None) -> None:
        """Without a location, it is all that pip or uv is set up for."""
        self.location = location
        self.title = without_password(location) if location else "the index that pip is set up for"
        self.folder = Path(location).expanduser() if location and "://" not in location else None
        self._wheels: dict[tuple[str, bool], list[Wheel]] = {}

    def wheels(self, package: str, yanked: bool = False) -> list[Wheel]:
        """The best of each version. Raises Unbuildable if there is none."""
        if (package, yanked) not in self._wheels:
            self._wheels[package, yanked] = self._list(package, yanked)
        return self._wheels[package, yanked]

    def wheel(self, package: str, version: Version) -> Wheel:
        offered = self.wheels(package, yanked=True)
        if found := next((wheel for wheel in offered if wheel.version == version), None):
            return found
        some = ", ".join(str(wheel.version) for wheel in offered[:5])
        raise Unbuildable(f"{self.title} has no {package} {version} for this Python. It has {some}.")

    def only_package(self) -> str:
        """Of a folder."""
        wheels = glob.glob("*.whl", root_dir=self.folder) if self.folder else []  # noqa: PTH207 (Path may raise)
        names = sorted({canonicalize_name(name.partition("-")[0]) for name in wheels})
        if len(names) != 1:
            found = f"holds wheels of {' and '.join(names)}" if names else "is no folder of wheels"
            raise UserError(
                f"{self.title} {found}. Follow a folder with wheels of one package, "
                "or give a package's name to --follow, and its index or folder to --index."
            )
        return names[0]

    def _existing(self) -> Path:
        if not (self.folder and os.path.isdir(self.folder)):  # noqa: PTH112 (Path raises on a name that is too long)
            raise UserError(f"{self.title} is no folder. Give a folder of wheels, or an index's address with https://.")
        return self.folder

    def _list(self, package: str, yanked: bool) -> list[Wheel]:
        settings, problems = _installer_settings(), []
        best: dict[Version, Wheel] = {}
        for source in self._sources(settings):
            try:
                for found in _search(package, yanked, source, settings):
                    best.setdefault(Version(found.version), _wheel(found))
            except Exception as error:  # The library's errors are those of whichever HTTP client it was built on.
                problems.append(shorten(without_password(f" {type(error).__name__}: {error}."), 300))
            if best and self.location:
                break
        if not best:
            raise Unbuildable(
                f"Found no wheel of {package} for this Python in {self.title}.{''.join(problems[:1])} "
                "Check the package's name, --index and the network."
            )
        return sorted(best.values(), key=lambda wheel: wheel.version, reverse=True)

    def _sources(self, settings: dict[str, str]) -> list[dict[str, list[str]]]:
        if self.folder:
            return [{"find_links": [str(self._existing())]}]
        if self.location:
            return [{"index_urls": [self.location]}, {"find_links": [self.location]}]
        indexes = [settings.get("index-url", PYPI), *settings.get("extra-index-url", "").split()]
        is_off = settings.get("no-index", "").lower() in ("1", "true", "yes", "on")
        pages = [{"find_links": [each]} for each in settings.get("find-links", "").split()]
        return pages if is_off else [*({"index_urls": [each]} for each in indexes), *pages]


def _search(package: str, yanked: bool, source: Any, settings: dict[str, str]) -> list[Any]:
    # Only listing needs it, and a GPU machine that runs bundles never lists.
    from unearth import PackageFinder
    from unearth.auth import MultiDomainBasicAuth
    from unearth.fetchers import PyPIClient

    trusted = settings.get("trusted-host", "").split()
    verify = ssl.create_default_context(cafile=settings["cert"]) if "cert" in settings else True
    client: Any = PyPIClient(trusted_hosts=trusted, verify=verify, timeout=REQUEST_SECONDS)
    with client:
        client.auth = MultiDomainBasicAuth(prompting=False, index_urls=source.get("index_urls", ()))
        return list(PackageFinder(client, only_binary=[package], **source).find_all_packages(package, yanked))


def _wheel(found: Any) -> Wheel:
    link = found.link
    if link.is_file:
        written = datetime.fromtimestamp(link.file_path.stat().st_mtime, UTC)
        return Wheel(Version(found.version), link.url, link.file_path, written)
    return Wheel(Version(found.version), link.url, None, link.upload_time)


def _installer_settings() -> dict[str, str]:
    """By pip's names."""
    if not importlib.util.find_spec("pip"):
        names = {"UV_INDEX_URL": "index-url", "UV_DEFAULT_INDEX": "index-url", "UV_EXTRA_INDEX_URL": "extra-index-url"}
        return {name: os.environ[variable] for variable, name in names.items() if os.environ.get(variable)}
    listed = subprocess.run([sys.executable, "-m", "pip", "config", "list"], capture_output=True, text=True).stdout
    weakest_first = sorted(
        _PIP_SETTING.findall(listed), key=lambda found: ("global", "install", ":env:").index(found[0])
    )
    return {name: ast.literal_eval(value) for _, name, value in weakest_first}
