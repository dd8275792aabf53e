"""What the text of a SPEC means, and the SPEC that brings a Triton back."""

import re
from typing import NamedTuple

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ..core.errors import UserError
from ..core.schema import TritonInfo

INSTALLED = "installed"
RELEASE = re.compile(r"\d+\.\d+\.\d+(rc\d+|\.post\d+)?")
PACKAGE = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)
_PINNED = re.compile(rf"({PACKAGE.pattern})\s*===?\s*([^/]*)")
_WHEEL_URL = re.compile(r"(https?|file)://[^?#]+\.whl([?#].*)?", re.IGNORECASE)
# As in 3.7.0+git1a2b3c4d and 3.5.0+rocm7.1.0.git1a2b3c4d.
_GIT_SUFFIX = re.compile(r"\+(?:.*\.)?git\.?([0-9a-f]{7,40})\b")


class Pinned(NamedTuple):
    """`package==version`."""

    package: str
    version: Version

    def __str__(self) -> str:
        return f"{self.package}=={self.version}"


def release_named(spec: str) -> str | None:
    """3.6.0, v3.6.0 and 3.6 are all 3.6.0."""
    version = spec.strip().lower().removeprefix("v")
    version += ".0" if re.fullmatch(r"\d+\.\d+", version) else ""
    return version if RELEASE.fullmatch(version) else None


def pinned_in(spec: str) -> Pinned | None:
    if not (found := _PINNED.fullmatch(spec.strip())) or spec.strip().endswith(".whl"):
        return None
    try:
        return Pinned(canonicalize_name(found[1]), Version(found[2]))
    except InvalidVersion:
        raise UserError(f"{found[2]!r} is not one exact version. Write it like {found[1]}==3.7.0.") from None


def is_wheel_url(spec: str) -> bool:
    return bool(_WHEEL_URL.fullmatch(spec.strip()))


def commit_in(version: str) -> str | None:
    """The start of the hash of the commit that a wheel was built from."""
    return found[1] if (found := _GIT_SUFFIX.search(version)) else None


def spec_of(info: TritonInfo) -> str:
    """For a wheel, this finds it only if the index has it. A folder's build has no SPEC but its path."""
    return f"{info.package or 'triton'}=={info.version}" if info.kind == "local" else info.name
