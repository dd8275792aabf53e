"""Our own bare copy of a Triton repository. The user's is only ever read."""

import re
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import git
from msgspec.structs import replace

from ..core.cache_folders import CacheFolder
from ..core.errors import UserError, log, shorten
from ..core.schema import TritonInfo
from ..core.text import without_password
from .tools import UPSTREAM

_HASH = re.compile(r"[0-9a-fA-F]{7,40}")
_URL = re.compile(r"\w+://|[\w.-]+@[\w.-]+:")
_GITHUB = re.compile(r"(?:\w+://)?(?:[^@/]+@)?github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?")
_VERSION = re.compile(r"""^__version__\s*=\s*['"](\d[\w.]*)""", re.MULTILINE)


class Mirror:
    def __init__(self, location: str | None = None, main_branch: str = "main") -> None:
        location, self._main_branch = location or UPSTREAM, main_branch
        self._local = None if _URL.match(location) else _open(location)
        self._source = str(self._local.git_dir) if self._local else location
        self.title = without_password(location)
        self._entry = CacheFolder.of("mirrors", without_password(self._source))
        self._fetched = False

    @cached_property
    def repo(self) -> git.Repo:
        """Holds every commit that `resolve` has returned, with its history."""

        def make(files: Path, _scratch: Path) -> None:
            with git.Repo.init(files, bare=True, expand_vars=False) as repo:
                # Checkouts borrow these objects, and a commit may be on no branch.
                repo.git.config("gc.auto", "0")
                self._fetch_all(repo)

        return git.Repo(self._entry.obtain(self.title, make, _health), expand_vars=False)

    def fetch(self) -> None:
        """Brings branches and tags up to date."""
        repo = self.repo
        with self._entry.locked(self.title):
            self._fetch_all(repo)
        vars(self).pop("_main", None)

    def resolve(self, name: str) -> str:
        """The full hash of a commit, tag or branch as it stands now."""
        if commit := self.find(name):
            return commit
        raise UserError(
            f"{name!r} is no commit, tag or branch of {self.title}. Give one of those, a release such as 3.6.0, "
            "package==version, a wheel, a folder that holds triton/, or 'installed'."
        )

    def find(self, name: str) -> str | None:
        if self._local:
            commit = _commit(self._local, name) or _commit(self._local, f"origin/{name}")
        else:
            # Hashes and tags stay put, so the ones we have need no network.
            commit = _commit(self.repo, name if _HASH.fullmatch(name) else f"refs/tags/{name}")
            if not commit and not self._fetched:
                self.fetch()
            commit = commit or _commit(self.repo, name)
        if not commit and re.fullmatch("[0-9a-f]{40}", name) and not self._local:
            commit = name  # Perhaps on no branch, like the head of a pull request.
        if commit and not _commit(self.repo, commit):
            with self._entry.locked(self.title):
                self._fetch(self.repo, f"+{commit}:refs/commits/{commit}")
        return commit

    def info(self, commit: str) -> TritonInfo:
        """What is known of a resolved commit without building it. Until then its hash stands in for its id."""
        seconds, _, subject = self.repo.git.show("--no-patch", "--format=%ct %s", commit, "--").partition(" ")
        info = TritonInfo(
            id=commit,
            name=commit,
            kind="commit",
            version=self._version(commit),
            subject=subject.encode(errors="replace").decode(),
            date=datetime.fromtimestamp(int(seconds), UTC),
            url=f"{self._web_page}/commit/{commit}" if self._web_page else None,
        )
        return self.placed(info, commit)

    def placed(self, info: TritonInfo, commit: str) -> TritonInfo:
        """With the depth of the commit that it was built from, and where that forks from the main branch."""
        if (Path(self.repo.git_dir) / "shallow").exists():
            return info
        if commit in self._main:
            return replace(info, depth=self._main[commit], ahead=0)
        line = self._first_parents(commit)
        ahead = next((at for at, each in enumerate(line) if each in self._main), None)
        fork_version = self._version(line[ahead]) if ahead else None
        return replace(info, depth=len(line) - 1, ahead=ahead, fork_version=fork_version)

    def check_out(self, commit: str, folder: Path) -> None:
        """A clone of its own, since Triton's build asks git for the commit and writes among the sources."""
        try:
            with git.Repo.clone_from(self.repo.git_dir, folder, shared=True, no_checkout=True) as clone:
                clone.git.fetch("--update-shallow", "--no-tags", "origin", commit)
                clone.git.checkout("--detach", commit)
        except git.GitCommandError as error:
            raise UserError(
                f"Cannot check out {commit}: {_complaint(error)}\nIf the cached copy of {self.title} is damaged, "
                "`flopwatch cache prune --all` removes it."
            ) from error

    @cached_property
    def _main(self) -> dict[str, int]:
        """The depth of each commit of the main branch. A clone's own may lag behind the one that it fetched."""
        if self._local:
            heads = [self.find(name) for name in (self._main_branch, f"origin/{self._main_branch}")]
        else:
            heads = [_commit(self.repo, self._main_branch)]
        longest = max((self._first_parents(head) for head in heads if head), key=len, default=[])
        return {commit: depth for depth, commit in enumerate(reversed(longest))}

    def _first_parents(self, commit: str) -> list[str]:
        return self.repo.git.rev_list("--first-parent", commit, "--").split()

    def _version(self, commit: str) -> str:
        stated = _VERSION.search(self.repo.git.show(f"{commit}:python/triton/__init__.py", with_exceptions=False))
        return stated[1] if stated else "0"

    @cached_property
    def _web_page(self) -> str | None:
        url = self._local.git.config("remote.origin.url", with_exceptions=False) if self._local else self._source
        match = _GITHUB.fullmatch(url)
        return f"https://github.com/{match[1]}" if match else None

    def _fetch_all(self, repo: git.Repo) -> None:
        if not self._local:
            log.info("Fetching %s.", self.title)
        self._fetch(repo, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        # An empty repository, or one whose default branch is gone, has no HEAD.
        if head := str(repo.git.ls_remote("--", self._source, "HEAD", with_exceptions=False)).split()[:1]:
            self._fetch(repo, "+HEAD:refs/commits/default")
            repo.git.update_ref("--no-deref", "HEAD", head[0], with_exceptions=False)
        self._fetched = True

    def _fetch(self, repo: git.Repo, *refspecs: str) -> None:
        # We hold the folder's lock, so any lock of git's own was left by a kill.
        for stale in (*Path(repo.git_dir).glob("*.lock"), *Path(repo.git_dir).glob("refs/**/*.lock")):
            stale.unlink()
        try:
            options = ("--quiet", "--prune", "--update-shallow", "--update-head-ok")
            repo.git.fetch(*options, "--", self._source, *refspecs, env={"GIT_TERMINAL_PROMPT": "0"})
        except git.GitCommandError as error:
            raise UserError(
                f"Cannot fetch from {self.title}: {_complaint(error)}\n"
                "Check the Triton's name, --triton-repo and the network."
            ) from None


def _open(location: str) -> git.Repo:
    try:
        return git.Repo(Path(location).expanduser().resolve(), expand_vars=False)
    except (git.InvalidGitRepositoryError, OSError):
        raise UserError(f"{location} is not a git repository. Give --triton-repo a clone of Triton or a URL.") from None


def _commit(repo: git.Repo, name: str) -> str | None:
    found = repo.git.rev_parse("--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}", with_exceptions=False)
    return found if _HASH.fullmatch(found) else None


def _health(files: Path) -> str:
    """Git checks the objects themselves as it reads them. This finds a repository that has lost its commits."""
    status, _, _ = git.Git().execute(
        ["git", "--git-dir", str(files), "rev-list", "--all", "--max-count=1"],
        with_extended_output=True,
        with_exceptions=False,
    )
    return "damaged" if status else "sound"


def _complaint(error: git.GitCommandError) -> str:
    return shorten(without_password(str(error.stderr).strip().removeprefix("stderr: ").strip("'").strip()))
