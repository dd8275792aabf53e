"""Which Tritons tonight's run builds."""

from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from msgspec.structs import replace
from packaging.utils import canonicalize_name
from packaging.version import Version

from ..core.errors import UserError, log
from ..core.text import short
from ..history import History
from ..tritons import Provider, Triton
from ..tritons.provider import followed_folder
from ..tritons.specs import release_named, spec_of
from ..tritons.versions import releases, require_order, versions_of

# If the head does not build, this many before it are tried in turn.
FALLBACKS = 2


class Tonight(NamedTuple):
    # The head is last.
    tritons: list[Triton]
    # Why there is no head.
    failure: str | None


class _Feed(NamedTuple):
    """SPECs of the line that is followed."""

    # The newest first.
    recent: list[str]
    missed: list[str]
    dates: dict[str, datetime | None]


def plan_night(provider: Provider, history: History, follow: str | None = None, backfill: int = 0) -> Tonight:
    """The head, the heads of missed nights, and any new release. What cannot be had never holds up the rest."""
    problems: list[str] = []

    def fetched(spec: str, **facts: Any) -> Triton | None:
        try:
            triton = provider.get(spec)
        except UserError as error:
            log.warning("%s is left out tonight. %s", short(spec), error)
            problems.append(str(error))
            return None
        return Triton(replace(triton.info, date=triton.info.date or feed.dates.get(spec), **facts), triton.path)

    try:
        recorded = _everywhere(history)
        feed = _wheels(provider, follow, backfill, recorded) if follow else _commits(provider, backfill, recorded)
    except UserError as error:
        feed, problems = _Feed([], [], {}), [str(error)]
    head = next(filter(None, (fetched(spec, role="head") for spec in feed.recent)), None)
    failure = None if head else problems[0]
    # On the first night there is nothing but the last release to hold main against.
    role = None if head and not follow and history.points.empty else "beside"
    beside = list(filter(None, (fetched(spec, role=role) for spec in _new_releases(provider, history, follow))))
    if feed.recent and not follow:
        beside = [_at_its_fork(provider, triton) for triton in beside]
    tritons = filter(None, [*beside, *map(fetched, feed.missed), head])
    return Tonight(list({triton.info.name: triton for triton in tritons}.values()), failure)


def _everywhere(history: History) -> set[str]:
    """The SPECs of the Tritons that every target has results for."""
    pairs = history.points[["commit", "target"]].drop_duplicates().astype(str)
    counts = pairs["commit"].value_counts()
    known = [history.tritons[name] for name in counts.index[counts == pairs["target"].nunique()]]
    return {*map(spec_of, known), *(f"triton=={info.name}" for info in known if info.kind == "release")}


def _commits(provider: Provider, nights: int, recorded: Collection[str]) -> _Feed:
    provider.mirror.fetch()
    head, git = provider.mirror.resolve(provider.main_branch), provider.mirror.repo.git
    moments = (datetime.now(UTC) - timedelta(days=days) for days in range(nights, 0, -1))
    heads = (
        git.rev_list("--first-parent", "--max-count=1", f"--before={moment.isoformat()}", head, "--")
        for moment in moments
    )
    recent = git.rev_list("--first-parent", f"--max-count={1 + FALLBACKS}", head, "--").split()
    return _Feed(recent, [commit for commit in dict.fromkeys(heads) if commit and commit not in recorded], {})


def _wheels(provider: Provider, follow: str, missed: int, recorded: Collection[str]) -> _Feed:
    package = provider.index.only_package() if followed_folder(follow) else canonicalize_name(follow)
    versions = versions_of(provider, package)
    require_order(versions[-2:])
    names = [info.name for info in versions]
    earlier = [name for name in names[-1 - missed : -1] if name not in recorded]
    return _Feed(names[::-1][: 1 + FALLBACKS], earlier, {info.name: info.date for info in versions})


def _new_releases(provider: Provider, history: History, follow: str | None) -> list[str]:
    """Those after the newest that has results, and later patches of any that has. With none, the newest alone."""
    try:
        offered = _tags(provider) if provider.repo and not follow else {name: {name} for name in releases()}
    except UserError as error:
        log.warning("No release is run tonight. %s", error)
        return []
    versions = {spec: Version(spec) for spec in sorted(offered, key=Version)}
    known = [version for spec, version in versions.items() if offered[spec] & history.tritons.keys()]
    if not known:
        return list(versions)[-1:]
    last_patches = {version.release[:2]: version for version in known}
    return [spec for spec, version in versions.items() if version > last_patches.get(version.release[:2], known[-1])]


def _tags(provider: Provider) -> dict[str, set[str | None]]:
    """The releases of a repository that was named, each with the names that its results may go by."""
    tags = {tag: name for tag in provider.mirror.repo.git.tag("--list", "v*").split() if (name := release_named(tag))}
    return {tag: {name, provider.mirror.find(tag)} for tag, name in tags.items() if not Version(name).is_prerelease}


def _at_its_fork(provider: Provider, triton: Triton) -> Triton:
    with suppress(UserError):
        if triton.info.kind == "release" and (commit := provider.mirror.find(f"v{triton.info.name}")):
            return Triton(provider.mirror.placed(triton.info, commit), triton.path)
    return triton
