"""Which Tritons tonight's run builds."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta

from packaging.version import Version

from ..core.errors import log
from ..core.text import short
from ..history import History
from ..tritons import Provider, Triton, Unbuildable
from ..tritons.provider import release_named

# If the head does not build, this many of its ancestors are tried in turn.
FALLBACKS = 2


def tonights_tritons(provider: Provider, history: History, branch: str, backfill: int = 0) -> list[Triton]:
    """The head, any new release, and the heads of missed nights. What does not build is left out, with a warning."""
    mirror = provider.mirror
    mirror.fetch()
    head = mirror.resolve(branch)
    recent = mirror.repo.git.rev_list("--first-parent", f"--max-count={1 + FALLBACKS}", head, "--").split()
    newest = next(filter(None, (_built(provider, commit) for commit in recent)), None)
    if newest is None:
        raise Unbuildable(f"None of the last {len(recent)} commits of {branch} builds. See the warnings above.")
    others = [*_missed_nights(provider, head, backfill, _everywhere(history)), *_new_releases(provider, history)]
    tritons = [*filter(None, (_built(provider, spec) for spec in others)), newest]
    return list({triton.info.name: triton for triton in tritons}.values())


def _everywhere(history: History) -> set[str]:
    """The Tritons that every target has results for."""
    pairs = history.points[["commit", "target"]].drop_duplicates().astype(str)
    counts = pairs["commit"].value_counts()
    return set(counts.index[counts == pairs["target"].nunique()])


def _missed_nights(provider: Provider, head: str, nights: int, recorded: Collection[str]) -> list[str]:
    moments = (datetime.now(UTC) - timedelta(days=days) for days in range(nights, 0, -1))
    git = provider.mirror.repo.git
    heads = (
        git.rev_list("--first-parent", "--max-count=1", f"--before={moment.isoformat()}", head, "--")
        for moment in moments
    )
    return [commit for commit in dict.fromkeys(heads) if commit and commit not in recorded]


def _new_releases(provider: Provider, history: History) -> list[str]:
    """The tags after the newest that has results; on the first night, the newest alone."""
    tags = {
        tag: Version(name)
        for tag in provider.mirror.repo.git.tag("--list", "v*").split()
        if (name := release_named(tag))
    }
    ordered = sorted((tag for tag, version in tags.items() if not version.is_prerelease), key=tags.__getitem__)
    known = [at for at, tag in enumerate(ordered) if {tag[1:], provider.mirror.find(tag)} & history.tritons.keys()]
    return ordered[known[-1] + 1 :] if known else ordered[-1:]


def _built(provider: Provider, spec: str) -> Triton | None:
    try:
        return provider.get(spec)
    except Unbuildable as error:
        log.warning("%s is left out tonight. %s", short(spec), error)
        return None
