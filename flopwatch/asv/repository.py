"""Triton's releases and commits as one line of history, for asv. Its own git backend misses tags on side branches."""

import re
import time
from collections.abc import Iterable
from typing import Any

from asv.repo import NoSuchNameError, Repo

from ..build.bundle import read_bundle
from ..core.errors import UserError
from ..core.schema import TritonInfo
from ..pipeline.project import Project
from ..tritons.order import triton_order
from ..tritons.specs import release_named
from ..tritons.versions import releases
from .format import commit_hash
from .plan import bundle_path
from .view import refresh_view

BRANCH_NAMES = (None, "HEAD", "main", "master")


class TritonHistory(Repo):
    """Holds upstream's releases or a bundle's Tritons, those with results, and any that is named later."""

    dvcs = "flopwatch"
    _default_branch = "main"
    # The plugin sets it from asv's configuration.
    project: Project

    def __init__(self, url: str, mirror_path: str) -> None:
        self._tritons: dict[str, TritonInfo] = {}
        self._specs: dict[str, str] = {}
        revisions = refresh_view(self.project.store)
        self._dates = {commit_hash(revision.triton.name): revision.date_ms for revision in revisions}
        bundle = bundle_path()
        runnable = [e.triton for e in read_bundle(bundle, unpack=False)] if bundle else list(map(_release, releases()))
        for triton in (*runnable, *(revision.triton for revision in revisions)):
            self._add(triton, triton.name)
        self._head = (not bundle and self.project.settings.triton) or max(runnable, key=triton_order).name

    @classmethod
    def url_match(cls, url: str) -> bool:
        return False

    def spec(self, commit: str) -> str:
        """What to give --triton for it."""
        return self._specs[self.get_hash_from_name(commit)]

    def pull(self) -> None:
        """Commits are fetched when they are named."""

    def checkout(self, path: str, commit_hash: str) -> None:
        """flopwatch gets each Triton itself."""

    def get_hash_from_name(self, name: str | None) -> str:
        name = self._head if name is None or name in BRANCH_NAMES else name
        if ancestor := re.fullmatch(r"(.+)(?:\^|~(\d*))", name):
            line = self._oldest_first(self.get_hash_from_name(ancestor[1]))
            if (steps := int(ancestor[2] or 1)) >= len(line):
                raise NoSuchNameError(name)
            return line[-1 - steps]
        if release := release_named(name):
            return self._add(_release(release), release)
        known = (key for key, t in self._tritons.items() if t.name == name or (len(name) > 5 and key.startswith(name)))
        return next(known, None) or self._look_up(name)

    def get_hash_from_parent(self, name: str) -> str:
        return self.get_hash_from_name(f"{name}^")

    def get_name_from_hash(self, commit: str) -> str | None:
        return next((name for name, key in self.get_tags().items() if key == commit), None)

    def get_tags(self) -> dict[str, str]:
        return {self._tritons[key].name: key for key in self._oldest_first() if self._tritons[key].kind != "commit"}

    def get_date(self, hash: str) -> int:
        date = self._tritons[key := self.get_hash_from_name(hash)].date
        return self._dates.setdefault(key, round(1000 * (date.timestamp() if date else time.time())))

    def get_date_from_name(self, name: str) -> int:
        return self.get_date(name)

    def get_range_spec(self, commit_a: str, commit_b: str) -> str:
        return f"{commit_a}..{commit_b}"

    def get_new_range_spec(self, latest_result: str, branch: str | None = None) -> str:
        return f"{latest_result}.."

    def get_hashes_from_range(self, range: str) -> list[str]:
        """As in git: `A..B` leaves A out, `A^!` is A alone, and a bare name brings all before it. Newest first."""
        if range.endswith("^!"):
            return [self.get_hash_from_name(range.removesuffix("^!"))]
        first, _, last = range.rpartition("..")
        after = first and self.get_hash_from_name(first)
        line = self._oldest_first(last and self.get_hash_from_name(last))
        return [key for key in reversed(line) if not after or key not in self._oldest_first(after)]

    def get_branch_commits(self, branch: str | None) -> list[str]:
        return self._oldest_first()[::-1]

    def get_revisions(self, commits: Iterable[str]) -> dict[str, int]:
        wanted = set(commits)
        return {key: number for number, key in enumerate(self._oldest_first()) if key in wanted}

    def _oldest_first(self, up_to: Any = None) -> list[str]:
        line = sorted(self._tritons, key=lambda key: triton_order(self._tritons[key]))
        return line[: line.index(up_to) + 1] if up_to else line

    def _look_up(self, spec: str) -> str:
        provider = self.project.provider
        try:
            commit = provider.commit_named(spec)
            return self._add(provider.mirror.info(commit) if commit else provider.get(spec).info, commit or spec)
        except UserError as error:
            raise NoSuchNameError(str(error)) from None

    def _add(self, triton: TritonInfo, spec: str) -> str:
        key = commit_hash(triton.name)
        self._tritons.setdefault(key, triton)
        self._specs[key] = spec
        return key


def _release(version: str) -> TritonInfo:
    return TritonInfo(id=version, name=version, kind="release", version=version)
