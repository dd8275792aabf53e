"""Triton's own order of its builds, whatever the order in which they were recorded."""

from packaging.version import InvalidVersion, Version

from ..core.schema import TritonInfo

# Triton's main branch takes a version's number when that release branches off, so the release comes first.
_RELEASE, _COMMIT, _UNPLACED = range(3)


def triton_order(info: TritonInfo) -> tuple[Version, int, int, float, str]:
    """A sort key: by version, then the release, the commits by depth, and what has no exact place."""
    rank = _RELEASE if info.kind == "release" else _COMMIT if is_placed(info) else _UNPLACED
    version = _version(info) or Version("0")
    if info.kind != "release":
        version = Version(version.base_version)
    return version, rank, info.depth or 0, info.date.timestamp() if info.date else 0.0, info.name


def is_placed(info: TritonInfo) -> bool:
    """False for a local build or a commit of unknown depth: it is listed last in its version, for want of better."""
    return _version(info) is not None and (info.kind == "release" or (info.kind == "commit" and info.depth is not None))


def _version(info: TritonInfo) -> Version | None:
    try:
        return Version(info.version)
    except InvalidVersion:
        return None
