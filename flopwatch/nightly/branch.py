"""The results branch. Its files never change, so merging is a union, and a lost race is simply run again."""

import base64
import os
import random
import re
import tempfile
import time
from pathlib import Path

import git
from filelock import FileLock

from ..core import cache
from ..core.errors import UserError, shorten
from ..core.files import digest_of
from ..core.text import without_password
from ..store import disk
from ..store.folder import MAX_SAMPLES_BYTES

ATTEMPTS = 8
# Nothing else travels, in either direction.
SHARED_FILE = re.compile(r"(records/\w[\w.+-]*|loops|triage|bisections|alerts|nights)/\w[\w.+-]*", re.ASCII)
PLAIN_FILE_MODE = "100644"
IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "flopwatch"), ("EMAIL", "flopwatch@localhost"))
}


class ResultsBranch:
    def __init__(self, remote: str, name: str) -> None:
        """`remote` is a URL, a path, or a remote of the repository around the working folder."""
        named = git.Git().remote("get-url", "--", remote, with_exceptions=False) or remote
        self.url = str(Path(named).resolve()) if os.path.exists(named) else named  # noqa: PTH110 (it may be a URL)
        self.ref = f"refs/heads/{name}"
        folder = cache.root() / "branches" / digest_of(without_password(self.url))
        folder.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(folder.with_suffix(".lock"))
        with self._lock:
            self.repo = git.Repo.init(folder, bare=True, expand_vars=False)
        self.repo.git.update_environment(GIT_TERMINAL_PROMPT="0", **IDENTITY, **_credentials(self.url))

    def pull(self, folder: Path) -> int:
        """Copies in the files that the folder lacks, and says how many."""
        with self._lock:
            missing = {name: blob for name, blob in self._files(self._fetch()).items() if not (folder / name).exists()}
            for name, blob in missing.items():
                disk.write_once(folder / name, folder, self.repo.odb.stream(bytes.fromhex(blob)).read())
        return len(missing)

    def unpublished(self, folder: Path) -> list[str]:
        with self._lock:
            return self._new_in(folder, self._fetch())

    def publish(self, folder: Path) -> int:
        """Pushes the files that the branch lacks, and says how many."""
        for attempt in range(ATTEMPTS):
            with self._lock:
                parent = self._fetch()
                if not (names := self._new_in(folder, parent)):
                    return 0
                try:
                    self.repo.git.push("--quiet", "--", self.url, f"{self._commit(folder, names, parent)}:{self.ref}")
                    return len(names)
                except git.GitCommandError as error:
                    failure = self._error("push to", error)
            time.sleep(random.uniform(0, 0.1 * 2**attempt))
        raise failure

    def _fetch(self) -> str | None:
        """The branch's head, or None if it does not exist yet."""
        for stale in Path(self.repo.git_dir).glob("refs/**/*.lock"):
            stale.unlink()  # We hold the lock, so a kill left it.
        try:
            if self.ref not in str(self.repo.git.ls_remote("--", self.url, self.ref)).split():
                return None
            self.repo.git.fetch("--quiet", "--no-tags", "--", self.url, f"+{self.ref}:refs/fetched")
        except git.GitCommandError as error:
            raise self._error("fetch from", error) from None
        return self.repo.git.rev_parse("refs/fetched")

    def _files(self, commit: str | None) -> dict[str, str]:
        listing = self.repo.git.ls_tree("-r", "-z", "--long", commit).split("\0") if commit else []
        entries = (entry.split(maxsplit=4) for entry in listing if entry)
        return {
            name: blob
            for mode, _, blob, size, name in entries
            if mode == PLAIN_FILE_MODE and SHARED_FILE.fullmatch(name) and int(size) <= MAX_SAMPLES_BYTES
        }

    def _new_in(self, folder: Path, commit: str | None) -> list[str]:
        held, root = self._files(commit), folder.resolve()
        names = (path.relative_to(root).as_posix() for pattern in ("*/*", "records/*/*") for path in root.glob(pattern))
        new = (name for name in names if SHARED_FILE.fullmatch(name) and name not in held)
        return sorted(name for name in new if (root / name).is_file() and (root / name).resolve() == root / name)

    def _commit(self, folder: Path, names: list[str], parent: str | None) -> str:
        with (
            tempfile.TemporaryDirectory() as scratch,
            self.repo.git.custom_environment(GIT_INDEX_FILE=f"{scratch}/index"),
        ):
            listing = Path(scratch, "listing")
            listing.write_text("".join(f"{folder.resolve() / name}\n" for name in names))
            with listing.open() as paths:
                blobs = self.repo.git.hash_object("-w", "--no-filters", "--stdin-paths", istream=paths).split()
            listing.write_text(
                "".join(f"{PLAIN_FILE_MODE} {b}\t{name}\n" for b, name in zip(blobs, names, strict=True))
            )
            self.repo.git.read_tree(parent or "--empty")
            with listing.open() as entries:
                self.repo.git.update_index("--add", "--index-info", istream=entries)
            parents = ["-p", parent] if parent else []
            return self.repo.git.commit_tree(
                self.repo.git.write_tree(), *parents, "-m", f"Add {len(names)} result files"
            )

    def _error(self, verb: str, error: git.GitCommandError) -> UserError:
        said = shorten(without_password(str(error.stderr).strip()))
        return UserError(
            f"Cannot {verb} {without_password(self.url)}: {said}\nCheck nightly.remote and the right to use it. "
            "The results are still in their folder, and the next run publishes them."
        )


def _credentials(url: str) -> dict[str, str]:
    """The token goes to GitHub's own server and no other, and never into a file or a command line."""
    server, token = os.environ.get("GITHUB_SERVER_URL", "https://github.com"), os.environ.get("GITHUB_TOKEN")
    if not (token and url.startswith(f"{server}/")):
        return {}
    header = "AUTHORIZATION: basic " + base64.b64encode(f"x-access-token:{token}".encode()).decode()
    return {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": f"http.{server}/.extraheader", "GIT_CONFIG_VALUE_0": header}
