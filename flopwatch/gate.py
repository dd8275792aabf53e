"""The working tree's suite against that of the commit where its branch left the base."""

import re
import shlex
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import git

from .build.artifact import CaseInfo
from .compare import compare, paired
from .errors import UserError, log
from .judge.reports import as_markdown
from .judge.verdict import Judgement, Verdict
from .measure.goal import Decision
from .pipeline import Pipeline, Selection
from .project import Project
from .settings import Settings, load_settings
from .suite import built_in_suite, locate
from .text import code, code_block, short
from .triage import REMOVED, Triage
from .tritons import Triton, default_spec

ACCEPTABLE = (Verdict.SLOWER, Verdict.SUSPECT, Verdict.MISSING, Verdict.INCONCLUSIVE)
REQUIREMENT_FILES = ("requirements.txt", "pyproject.toml")
_REQUIRED_TRITON = re.compile(r"""(?mi)(?:^|["'])\s*triton\s*==\s*(\d+\.\d+(?:\.\d+)?)\s*(?:$|["';#\\])""")
MAX_COMMANDS = 20
ACCEPT_ADVICE = "If this is intended, run the following and commit what it writes."


@dataclass(frozen=True)
class Gate:
    base: str
    commit: str
    tritons: tuple[str, str]
    judgements: list[Judgement]

    @property
    def sides(self) -> str:
        old, new = map(short, self.tritons)
        tritons = f"Triton {new}" if old == new else f"Triton {new} against {old}"
        return f"The working tree against {self.commit[:10]}, its merge base with {self.base}; {tritons}."

    def accept_commands(self) -> list[str]:
        acceptable = [each for each in self.judgements if each.is_problem and each.verdict in ACCEPTABLE]
        commands = (
            ["flopwatch", "triage", "accept", "--at", _code_of(j)[:12], "--", j.result.case] for j in acceptable
        )
        return list(dict.fromkeys(map(shlex.join, commands)))

    def markdown(self) -> str:
        footer = ""
        if commands := self.accept_commands()[:MAX_COMMANDS]:
            footer = f"{ACCEPT_ADVICE}\n\n" + code_block("\n".join(commands), "sh")
        sides = self.sides.replace(f"with {self.base};", f"with {code(self.base)};")
        return as_markdown(self.judgements, "The flopwatch gate", sides, footer)


def gate(
    pipeline: Pipeline,
    project: Project,
    selection: Selection,
    base: str,
    decision: Decision,
    specs: Sequence[str] = (),
    require_gpu: bool = False,
) -> Gate:
    """`specs` replaces the pins of both sides."""
    repo = _repository(selection.suite)
    commit, root = _merge_base(repo, base), Path(repo.working_dir).resolve()
    with tempfile.TemporaryDirectory(prefix="flopwatch-base-") as folder:
        tree = _export(repo, commit, Path(folder).resolve())
        here = Path.cwd().resolve()
        settings = load_settings(tree / here.relative_to(root)) if here.is_relative_to(root) else project.settings
        old_triton, new_triton = _tritons(project, settings, specs, tree, root)
        is_tracked = selection.suite.is_relative_to(root) and not repo.ignored(selection.suite)
        old_selection = replace(
            selection,
            suite=tree / selection.suite.relative_to(root) if is_tracked else selection.suite,
            configs=tuple(settings.config(c.name) if c.name in settings.configs else c for c in selection.configs),
        )
        new_cases, old_cases = pipeline.cases(selection, new_triton), _base_cases(pipeline, old_selection, old_triton)
        chosen = set(selection.choose(list(dict.fromkeys(case.name for case in new_cases + old_cases))))
        old, new = (
            pipeline.build(side, [triton], [case for case in cases if case.name in chosen])
            for side, triton, cases in ((old_selection, old_triton, old_cases), (selection, new_triton, new_cases))
        )
        judgements = compare(pipeline, paired(old, new), decision)
    triage = Triage(project.store.path)
    judgements = [_for_the_gate(judgement, triage, require_gpu) for judgement in judgements]
    return Gate(base, commit, (old_triton.info.name, new_triton.info.name), judgements)


def _for_the_gate(judgement: Judgement, triage: Triage, require_gpu: bool) -> Judgement:
    was = judgement.old.result.status if judgement.old else None
    if judgement.verdict in (Verdict.WRONG, Verdict.FAILED) and was == judgement.verdict:
        return replace(judgement, excuse=f"It is {was} at the base too.")
    if require_gpu and judgement.verdict is Verdict.CHANGED and judgement.result.checked != "gpu":
        note = f"It changed and was not timed: --require-gpu needs a {judgement.result.target} GPU here."
        judgement = replace(judgement, verdict=Verdict.INCONCLUSIVE, notes=(note, *judgement.notes))
    standing = triage.standing([judgement.result.case], [_code_of(judgement)])
    if judgement.verdict in ACCEPTABLE and standing.accepted:
        return replace(judgement, excuse=" ".join(["It was accepted.", *standing.notes]))
    return judgement


def _code_of(judgement: Judgement) -> str:
    """An acceptance holds for this code alone, so that it hides no later loss."""
    result = judgement.result
    return REMOVED if judgement.verdict is Verdict.MISSING else result.code_hash or result.source_hash or REMOVED


def _repository(suite: Path) -> git.Repo:
    """The one that holds the user's suite, or else the one around the working folder."""
    for start in ([] if suite == built_in_suite() else [suite if suite.is_dir() else suite.parent]) + [Path.cwd()]:
        try:
            return git.Repo(start, search_parent_directories=True, expand_vars=False)
        except (git.InvalidGitRepositoryError, git.NoSuchPathError):
            continue
    raise UserError("The gate compares with a git revision, and this is no git repository. Run it inside one.")


def _merge_base(repo: git.Repo, base: str) -> str:
    for name in (base, f"origin/{base}"):
        found = repo.git.rev_parse(
            "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}", with_exceptions=False
        )
        if found and (common := repo.git.merge_base(found, "HEAD", with_exceptions=False)):
            return common
        if found:
            raise UserError(f"HEAD and {base} share no commit here. In a shallow clone, run `git fetch --unshallow`.")
    raise UserError(f"{base!r} is no revision of {repo.working_dir}. Name a branch, tag or commit, or fetch it first.")


def _export(repo: git.Repo, commit: str, folder: Path) -> Path:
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


def _tritons(project: Project, base: Settings, specs: Sequence[str], tree: Path, root: Path) -> tuple[Triton, Triton]:
    if len(specs) > 1:
        raise UserError("The gate takes one --triton, for both sides. To compare two, use `flopwatch compare`.")
    pins = [base.triton, project.settings.triton]
    required = [_required_triton(folder) for folder in (tree, root)]
    if not any(pins) and required[0] != required[1]:
        pins = required
    old, new = (project.provider.get(specs[0] if specs else pin or default_spec()) for pin in pins)
    return old, new


def _required_triton(folder: Path) -> str | None:
    texts = (path.read_text(errors="replace") for name in REQUIREMENT_FILES if (path := folder / name).is_file())
    return next((found[1] for text in texts if (found := _REQUIRED_TRITON.search(text))), None)


def _base_cases(pipeline: Pipeline, selection: Selection, triton: Triton) -> list[CaseInfo]:
    if not selection.suite.exists():
        return []
    try:
        return pipeline.cases(replace(selection, suite=locate(selection.suite)), triton)
    except UserError as error:
        log.warning("The base's suite is of no use, so every case counts as new. %s", error)
        return []
