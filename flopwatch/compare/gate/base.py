"""Finds the repository, and the commit that a change is held against."""

from pathlib import Path

import git

from ...core.errors import UserError, log
from ...suites.finding import built_in_suite


def repository_of(suite: Path) -> git.Repo:
    """The one around the working folder, unless the user's suite belongs to another that is no part of it."""
    here = _repository_around(Path.cwd())
    own = None if suite == built_in_suite() else _repository_around(suite if suite.is_dir() else suite.parent)
    if own and here and own.working_dir != here.working_dir:
        if own.git.rev_parse("--show-superproject-working-tree") == here.working_dir or not own.git.ls_files(suite):
            return here
        log.warning(
            "The suite belongs to %s, so the base is taken there. Both sides see %s as it is now.",
            own.working_dir,
            here.working_dir,
        )
    if (repo := own or here) is None:
        raise UserError("The gate compares with a git revision, and this is no git repository. Run it inside one.")
    return repo


def _repository_around(folder: Path) -> git.Repo | None:
    try:
        return git.Repo(folder, search_parent_directories=True, expand_vars=False)
    except (git.InvalidGitRepositoryError, git.NoSuchPathError):
        return None


def merge_base(repo: git.Repo, base: str) -> str:
    for name in (base, f"origin/{base}"):
        found = repo.git.rev_parse(
            "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}", with_exceptions=False
        )
        if found and (common := repo.git.merge_base(found, "HEAD", with_exceptions=False)):
            return common
        if found:
            raise UserError(f"HEAD and {base} share no commit here. In a shallow clone, run `git fetch --unshallow`.")
    raise UserError(f"{base!r} is no revision of {repo.working_dir}. Name a branch, tag or commit, or fetch it first.")


def is_as_at(repo: git.Repo, commit: str) -> bool:
    """Whether the working tree holds that commit's files, and no others that git would list."""
    edited = repo.git.diff("--name-only", "--ignore-submodules=none", commit, "--")
    return not (edited or repo.git.ls_files("--others", "--exclude-standard"))
