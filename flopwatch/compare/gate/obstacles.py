"""What keeps the gate from holding a case against its base, so that no verdict on it can be trusted."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ...build.builds import Build
from ...build.cache import content_digest
from ...core.files import digest_of
from ...suites.base_tree import BaseTree
from ...suites.libraries import site_of
from ...tritons import Triton

# What the decision that accepts an obstacle has for its series.
SUBJECT = "base"
SUITE_FAILURE = "Cannot import the suite"
_IMPORT_FAILURE = re.compile(r"\b(Import|ModuleNotFound|Syntax|Indentation|Tab)Error\b")
# Two paths that end alike in this many parts are taken for one file, wherever the package was installed.
TELLING_PARTS = 3


class Obstacle(NamedTuple):
    reason: str
    # An acceptance holds for this commit or hash alone.
    at: str
    # The cases, each with its target and configuration. None means all.
    series: frozenset[tuple[str, str, str]] | None = None


def unusable_base(reason: str, commit: str, builds: Sequence[Build] | None = None) -> Obstacle:
    series = None if builds is None else frozenset(build.series for build in builds)
    return Obstacle(f"The base cannot be imported, so nothing was compared with it. {reason}", commit, series)


def failed_imports(old: Sequence[Build], commit: str) -> Iterator[Obstacle]:
    """A suite can be listed where its kernels cannot be imported. Where others build, a failure is the case's own."""
    tried = [build for build in old if build.artifact.status != "unsupported"]
    reasons = [(build, build.artifact.reason or "") for build in tried if build.artifact.status == "failed"]
    failed = [build for build, reason in reasons if SUITE_FAILURE in reason or _IMPORT_FAILURE.search(reason)]
    if len(failed) < len(tried):
        failed = [build for build, reason in reasons if SUITE_FAILURE in reason]
    if failed:
        yield unusable_base(failed[0].artifact.reason or "", commit, failed)


def installed_copies(base: BaseTree, tracked: Sequence[Path], new: Sequence[Build]) -> Iterator[Obstacle]:
    """Files of the change that no build read, because it read a copy of them that is the same for both sides."""
    read = {path for build in new for path in build.read}
    outside: dict[str, list[Path]] = {}
    for path in sorted(read):
        if not base.is_of_working_tree(path.resolve()):
            outside.setdefault(path.name, []).append(path)
    used = {path.resolve() for path in read}
    copies = {
        copy: own
        for own in tracked
        if own.name in outside and own not in used and _is_changed(base, own)
        for copy in outside[own.name]
        if _is_copy(copy, own, base)
    }
    if copies:
        copy, own = next(iter(copies.items()))
        yield Obstacle(
            f"Both sides import {copy}, so the change to {own.relative_to(base.root)} was not tried. "
            "Install the project with `pip install -e .`, or put its folder on PYTHONPATH.",
            digest_of([content_digest(path) for path in copies.values()]),
            frozenset(build.series for build in new if not copies.keys().isdisjoint(build.read)),
        )


def shared_triton(base: BaseTree, tracked: Sequence[Path], old: Triton, new: Triton) -> Iterator[Obstacle]:
    """A Triton has to be built, so one that lies in the repository cannot be taken from the base."""
    folder = (new.path / "triton").resolve()
    if old.path == new.path and any(path.is_relative_to(folder) and _is_changed(base, path) for path in tracked):
        yield Obstacle(
            f"The change edits the Triton in {folder}, which both sides were built with. "
            "To try that, give `flopwatch compare` the two commits and --triton-repo.",
            new.info.id,
        )


def _is_changed(base: BaseTree, path: Path) -> bool:
    return content_digest(path) != content_digest(base.mirrored(path))


def _is_copy(copy: Path, own: Path, base: BaseTree) -> bool:
    site = site_of(copy)
    module = copy.relative_to(site).parts if site else copy.parts[-2:]
    if own.parts[-len(module) :] == module or own.parts[-TELLING_PARTS:] == copy.parts[-TELLING_PARTS:]:
        return True
    versions = map(content_digest, (own, base.mirrored(own)))
    return copy.is_file() and copy.stat().st_size > 0 and content_digest(copy) in versions
