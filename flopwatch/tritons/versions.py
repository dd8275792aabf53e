"""The versions of a package that can be had, in Triton's order."""

from collections.abc import Sequence
from itertools import pairwise

from packaging.version import Version

from ..core.errors import UserError, log
from ..core.schema import TritonInfo
from .index import Index
from .order import in_order, is_placed, public_version
from .provider import RELEASES, Provider
from .specs import Pinned, release_named


def releases() -> list[str]:
    """Upstream's supported releases, oldest first, from the index that pip is set up for."""
    try:
        offered = sorted(wheel.version for wheel in Index().wheels("triton"))
    except UserError as error:
        log.warning("Only the releases up to %s are known. %s", RELEASES[-1], error)
        return list(RELEASES)
    finals = (version for version in offered if version >= Version(RELEASES[0]) and not version.is_prerelease)
    return list(filter(None, map(release_named, map(str, finals))))


def versions_of(
    provider: Provider, package: str, index: Index | None = None, also: Sequence[Pinned] = ()
) -> list[TritonInfo]:
    """What is known of each without downloading it, oldest first. Its name is its SPEC. `also` may be withdrawn."""
    wheels = (index or provider.index).wheels(package)
    dates = dict.fromkeys(also) | {Pinned(package, wheel.version): wheel.date for wheel in wheels}
    listed = (
        TritonInfo(id="", name=str(pinned), kind="local", version=str(pinned.version), date=date)
        for pinned, date in dates.items()
    )
    return in_order(map(provider.placed, listed))


def require_order(versions: Sequence[TritonInfo]) -> None:
    """Versions that differ only by a commit's hash have no order of their own."""
    for pair in pairwise(versions):
        is_tied = public_version(pair[0].version) == public_version(pair[1].version)
        if is_tied and not all(map(is_placed, pair)) and len({each.date for each in pair} - {None}) < 2:
            raise UserError(
                f"Cannot tell which of {pair[0].name} and {pair[1].name} is the newer, since their dates do not say. "
                "Give --triton-repo the repository that they were built from."
            )
