"""The candidates between a good Triton and a bad one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from packaging.utils import parse_wheel_filename
from packaging.version import Version

from ...core.errors import UserError, log
from ...core.schema import TritonInfo
from ...core.text import without_password
from ...tritons import Provider, Unbuildable
from ...tritons.index import Index
from ...tritons.order import in_order
from ...tritons.specs import Pinned, pinned_in, release_named
from ...tritons.versions import releases, require_order, versions_of


@dataclass(frozen=True)
class Line:
    # From good to bad.
    specs: list[str]
    is_commits: bool = False
    # The good end's own commits, if it lies on a side branch. The line goes back through them to the fork.
    side_branch: frozenset[str] = field(default_factory=frozenset)


def line_between(provider: Provider, good: str, bad: str) -> Line:
    """Two releases give the releases between them, unless a repository was named that has their tags.

    Two versions of a package give those between them, and so do two of its wheels in one folder.
    """
    first, last = release_named(good), release_named(bad)
    if first and last and not (provider.repo and all(provider.mirror.find(f"v{tag}") for tag in (first, last))):
        return Line(_from_to(sorted({*releases(), first, last}, key=Version), first, last))
    if not all(release_named(spec) or provider.commit_named(spec) for spec in (good, bad)):
        return Line([_shareable(provider, good), *_wheels_between(provider, good, bad), _shareable(provider, bad)])
    start, end = (_commit(provider, spec) for spec in (good, bad))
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
    return Line(_from_to([triton.name for triton in in_order(tritons)], good.name, bad.name))


def merged_branch(provider: Provider, commit: str) -> list[str]:
    """The commits that a merge brought in, oldest first. None for an ordinary commit."""
    parents = provider.mirror.repo.git.rev_parse(f"{commit}^@").split()
    return first_parents(provider, parents[1], parents[0]) if len(parents) == 2 else []


def first_parents(provider: Provider, end: str, after: str) -> list[str]:
    return provider.mirror.repo.git.rev_list("--first-parent", "--reverse", end, f"^{after}", "--").split()


def _from_to(names: list[str], first: str, last: str) -> list[str]:
    names = names if names.index(first) <= names.index(last) else names[::-1]
    return [first, *names[names.index(first) + 1 : names.index(last)], last]


def _wheels_between(provider: Provider, good: str, bad: str) -> list[str]:
    first, last, index = pinned_in(good), pinned_in(bad), provider.index
    files = [Path(spec) for spec in (good, bad) if spec.endswith(".whl") and "://" not in spec]
    if len(files) == 2 and files[0].absolute().parent == files[1].absolute().parent:
        (first, last), index = map(_named_by, files), Index(str(files[0].parent))
    if not (first and last and first.package == last.package):
        return []
    try:
        known = {info.name: info for info in versions_of(provider, first.package, index, [first, last])}
    except Unbuildable as error:
        log.warning("%s", error)
        return []
    names = _from_to(list(known), str(first), str(last))
    if names[2:]:
        require_order([known[name] for name in names])
    paths = {str(Pinned(first.package, wheel.version)): str(wheel.path) for wheel in index.wheels(first.package)}
    return [paths[name] if files else name for name in names[1:-1]]


def _shareable(provider: Provider, spec: str) -> str:
    """Reports repeat the ends. Once a wheel is in the cache, its address finds it without the password."""
    if without_password(spec) != spec:
        provider.get(spec)
    return without_password(spec)


def _named_by(wheel: Path) -> Pinned | None:
    try:
        return Pinned(*parse_wheel_filename(wheel.name)[:2])
    except ValueError:
        return None


def _commit(provider: Provider, spec: str) -> str:
    release = release_named(spec)
    return provider.mirror.resolve(f"v{release}" if release else spec.strip())
