"""Triton's own order of its builds, whatever the order in which they were recorded, and the line that each lies on."""

import functools
import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from ..core.schema import TritonInfo

MAIN, RELEASE_LINE, SIDE_BRANCH = "main", "releases", "branch"
# Triton's main branch takes a version's number when that release branches off, so its fork comes first.
_BEFORE_MAIN, _AFTER_MAIN = -1, math.inf


class _Place(NamedTuple):
    """Where on main a build lies, or forks from it."""

    minor: tuple[int, int]
    depth: float
    is_aside: bool


def triton_order(info: TritonInfo) -> tuple[_Place, Version, int, float, str]:
    """A sort key. A release or a commit of a side branch stands at its fork from main."""
    return _key(info, _place(info), _seconds(info, 0))


def in_order(tritons: Iterable[TritonInfo], first_seen: Mapping[str, float] = {}) -> list[TritonInfo]:
    """As `triton_order`, where builds that have no exact place take one from those of their line that have."""
    seconds = {info: _seconds(info, first_seen.get(info.name, 0)) for info in tritons}
    places = {info: _place(info) for info in seconds}
    placed = {(line_of(info), _minor(info.version)): places[info] for info in seconds if info.ahead is not None}
    reached: dict[tuple[str, tuple[int, int]], _Place] = {}
    for info in sorted(seconds, key=seconds.__getitem__):
        group = line_of(info), _minor(info.version)
        if info.ahead is not None:
            reached[group] = max(places[info], reached.get(group, places[info]))
        elif group in placed and info.kind == "release":
            places[info] = placed[group]
        elif group in placed and info.kind == "local":
            places[info] = reached.get(group, _Place(min(group[1], placed[group].minor), _BEFORE_MAIN, True))
    return sorted(seconds, key=lambda info: _key(info, places[info], seconds[info]))


def line_of(info: TritonInfo) -> str:
    """Builds of one line follow each other: the commits of main or of a side branch, releases, a package's wheels."""
    if info.kind != "commit":
        return RELEASE_LINE if info.kind == "release" else f"wheels of {info.package or 'triton'}"
    place = _place(info)
    return f"{SIDE_BRANCH} {place.minor} {place.depth}" if place.is_aside else MAIN


def is_placed(info: TritonInfo) -> bool:
    """False for a local build or a commit of unknown depth: it is listed last in its version, for want of better."""
    return _place(info).depth != _AFTER_MAIN


@functools.cache
def public_version(text: str) -> Version:
    """Without a suffix such as +git1a2b3c4d, whose alphabetical order means nothing."""
    try:
        return Version(Version(text).public)
    except InvalidVersion:
        return Version("0")


def _key(info: TritonInfo, place: _Place, seconds: float) -> tuple[_Place, Version, int, float, str]:
    return place, public_version(info.version), info.depth or 0, seconds, info.name


def _place(info: TritonInfo) -> _Place:
    minor = _minor(info.version)
    if info.depth is not None and info.ahead is not None:
        fork = _minor(info.fork_version or info.version)
        return _Place(fork, info.depth - info.ahead, info.ahead > 0 or info.kind == "release")
    # Upstream makes patch releases on side branches alone.
    if info.kind == "release" or (info.kind == "commit" and public_version(info.version).micro):
        return _Place(minor, _BEFORE_MAIN, True)
    return _Place(minor, _AFTER_MAIN if info.depth is None else info.depth, False)


def _minor(text: str) -> tuple[int, int]:
    version = public_version(text)
    return version.major, version.minor


def _seconds(info: TritonInfo, otherwise: float) -> float:
    return info.date.timestamp() if info.date else otherwise
