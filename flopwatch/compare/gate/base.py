"""Finds the commit that a change is held against, and lays its files out."""

from pathlib import Path

import git

from ...core.errors import UserError
from ...suites.finding import built_in_suite


def repository_of(suite: Path) -> git.Repo:
    """The one that holds the user's suite, or else the one around the working folder."""
    for start in ([] if suite == built_in_suite() else [suite if suite.is_dir() else suite.parent]) + [Path.cwd()]:
        try:
            return git.Repo(start, search_parent_directories=True, expand_vars=False)
        except (git.InvalidGitRepositoryError, git.NoSuchPathError):
            continue
    raise UserError("The gate compares with a git revision, and this is no git repository. Run it inside one.")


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


def export_tree(repo: git.Repo, commit: str, folder: Path) -> Path:
    """Through an index of its own, so that the user's checkout and .git stay as they are."""
    tree = folder / Path(repo.working_dir).name
    (tree / ".git").mkdir(parents=True)  # Ends the search for settings.
    try:
        with repo.git.custom_environment(GIT_INDEX_FILE=str(folder / ".index")):
            repo.git.read_tree("--no-sparse-checkout", commit)
            repo.git.checkout_index("--all", f"--prefix={tree}/")
    except git.GitCommandError as error:
        raise UserError(f"Cannot read the files of {commit[:10]}: {str(error.stderr).strip()}") from None
    return tree
