"""Lays the base's files out beside the working tree. The user's checkout and .git stay as they are."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import git
from msgspec.structs import replace

from ...core import cache
from ...core.errors import UserError
from ...suites.base_tree import BaseTree
from ...tritons.installation import installed_folder

SUBMODULE_MODE = "160000"


@contextmanager
def exported(repo: git.Repo, commit: str) -> Iterator[BaseTree]:
    root = Path(repo.working_dir).resolve()
    with tempfile.TemporaryDirectory(prefix="flopwatch-base-") as folder:
        base = BaseTree(str(Path(folder).resolve()), str(root), str(Path.cwd()))
        _check_out(repo, commit, root, base)
        for path in _unversioned(repo):
            if not os.path.lexists(base.mirrored(path)) and path.name != "__pycache__":
                base = sharing(base, path)
        installed = installed_folder()
        for own in (sys.prefix, sys.base_prefix, cache.root(), tempfile.gettempdir(), Path(__file__).parents[2]):
            base = sharing(base, Path(own).resolve())
        base = sharing(base, installed.resolve() / "triton") if installed else base
        base.locate(Path.cwd()).mkdir(parents=True, exist_ok=True)
        yield base


def sharing(base: BaseTree, path: Path) -> BaseTree:
    """With one more part of the working tree that both sides see as it is."""
    if path == Path(base.root) or not base.is_of_working_tree(path):
        return base
    _link(base, path)
    return replace(base, shared=base.shared | {str(path)})


def suite_at_base(base: BaseTree, suite: Path) -> Path:
    """The suite's path in the mirror. One that lies outside the repository is linked into it."""
    suite = base.unmirrored(suite)
    if not suite.is_relative_to(base.root):
        _link(base, next(path for path in (*suite.parents[::-1], suite) if not Path(base.root).is_relative_to(path)))
    return base.mirrored(suite)


def listed_files(repo: git.Repo, *options: str) -> list[Path]:
    names = os.fsdecode(repo.git.ls_files("-z", *options, stdout_as_string=False)).split("\0")
    return [Path(repo.working_dir).resolve() / name for name in names if name]


def _link(base: BaseTree, path: Path) -> None:
    # The base may have a file of its own there, or a file or a link in a folder's place.
    if (link := base.mirrored(path)).parent.resolve() == link.parent:
        with suppress(FileExistsError, NotADirectoryError):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path)


def _check_out(repo: git.Repo, commit: str, place: Path, base: BaseTree) -> None:
    """Into a repository of its own that borrows the objects, for code that asks git where it is."""
    store = base.mirrored(place) / ".git"
    for folder in ("refs", "objects/info"):
        (store / folder).mkdir(parents=True)
    (store / "HEAD").write_text(f"{commit}\n")
    (store / "objects/info/alternates").write_bytes(os.fsencode(Path(repo.common_dir, "objects").resolve()))
    try:
        with repo.git.custom_environment(GIT_INDEX_FILE=str(store / "index")):
            repo.git.read_tree("--no-sparse-checkout", "--no-recurse-submodules", commit)
            repo.git.checkout_index("--all", f"--prefix={store.parent}/")
            submodules = _submodules(repo)
    except git.GitCommandError as error:
        raise UserError(
            f"Cannot read the files of {commit[:10]} in {place}. Run `git fetch` there. {str(error.stderr).strip()}"
        ) from None
    for name, pinned in submodules.items():
        # One that was never checked out is empty on both sides.
        if (place / name / ".git").exists():
            _check_out(git.Repo(place / name, expand_vars=False), pinned, place / name, base)


def _submodules(repo: git.Repo) -> dict[str, str]:
    """The commit of each, by its path."""
    entries = (entry.partition("\t") for entry in repo.git.ls_files("-z", "--stage").split("\0"))
    return {name: fields.split()[1] for fields, _, name in entries if fields.startswith(SUBMODULE_MODE)}


def _unversioned(repo: git.Repo) -> Iterator[Path]:
    """What is ignored, and environments and clones that nobody ignored. Other untracked files are the change's."""
    yield from listed_files(repo, "--others", "--ignored", "--exclude-standard", "--directory")
    for path in listed_files(repo, "--others", "--exclude-standard", "--directory"):
        if any((path / mark).exists() for mark in (".git", "pyvenv.cfg")):
            yield path
    for name in _submodules(repo):
        if Path(repo.working_dir, name, ".git").exists():
            yield from _unversioned(git.Repo(Path(repo.working_dir, name), expand_vars=False))
