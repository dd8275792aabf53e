"""The candidates between a good Triton and a bad one."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from packaging.version import Version

from ...core.errors import UserError
from ...core.schema import TritonInfo
from ...tritons import RELEASES, Provider
from ...tritons.order import triton_order
from ...tritons.provider import release_named


@dataclass(frozen=True)
class Line:
    # From good to bad.
    specs: list[str]
    is_commits: bool = False
    # The good end's own commits, if it lies on a side branch. The line goes back through them to the fork.
    side_branch: frozenset[str] = field(default_factory=frozenset)


def line_between(provider: Provider, good: str, bad: str) -> Line:
    """Two releases give the releases between them, unless a repository was named that has their tags."""
    first, last = release_named(good), release_named(bad)
    if first and last and not (provider.repo and all(provider.mirror.find(f"v{tag}") for tag in (first, last))):
        low, high = sorted([Version(first), Version(last)])
        between = [release for release in RELEASES if low < Version(release) < high]
        return Line([first, *(between if Version(first) == low else between[::-1]), last])
    start, end = (_commit(provider, spec) for spec in (good, bad))
    if start is None or end is None:
        return Line([good, bad])
    if start == end:
        return Line([start, end], is_commits=True)
    if not (forward := first_parents(provider, end, start)):
        raise UserError(f"{bad} comes before {good}. Give the older Triton as --good and the newer as --bad.")
    fork = provider.mirror.find(f"{forward[0]}^")
    if fork is None:
        raise UserError(f"{good} and {bad} share no history in {provider.mirror.title}. Is the clone shallow?")
    back = first_parents(provider, start, fork)[::-1]
    return Line([*back, fork, *forward], is_commits=True, side_branch=frozenset(back))


def line_in_bundle(tritons: Sequence[TritonInfo], good: TritonInfo, bad: TritonInfo) -> Line:
    names = [triton.name for triton in sorted(set(tritons), key=triton_order)]
    names = names if names.index(good.name) <= names.index(bad.name) else names[::-1]
    return Line([good.name, *names[names.index(good.name) + 1 : names.index(bad.name)], bad.name])


def merged_branch(provider: Provider, commit: str) -> list[str]:
    """The commits that a merge brought in, oldest first. None for an ordinary commit."""
    parents = provider.mirror.repo.git.rev_parse(f"{commit}^@").split()
    return first_parents(provider, parents[1], parents[0]) if len(parents) == 2 else []


def first_parents(provider: Provider, end: str, after: str) -> list[str]:
    return provider.mirror.repo.git.rev_list("--first-parent", "--reverse", end, f"^{after}", "--").split()


def _commit(provider: Provider, spec: str) -> str | None:
    release = release_named(spec)
    return provider.mirror.resolve(f"v{release}") if release else provider.commit_named(spec)
