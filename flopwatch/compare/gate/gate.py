"""The working tree's suite against that of the commit where its branch left the base."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...build.artifact import CaseInfo
from ...core.errors import UserError, log
from ...core.settings import load_settings
from ...pipeline import Pipeline
from ...pipeline.project import Project
from ...store.triage import Triage
from ...suites.finding import locate
from ...suites.selection import Selection
from ...tritons import Triton
from ..goal import ForVerdict
from ..pairs import compare, paired
from ..verdict import Judgement
from .base import export_tree, merge_base, repository_of
from .pins import pinned_tritons
from .policy import for_the_gate


@dataclass(frozen=True)
class Gate:
    base: str
    commit: str
    tritons: tuple[str, str]
    judgements: list[Judgement]


def gate(
    pipeline: Pipeline,
    project: Project,
    selection: Selection,
    base: str,
    goal: ForVerdict,
    specs: Sequence[str] = (),
    require_gpu: bool = False,
) -> Gate:
    """`specs` replaces the pins of both sides."""
    repo = repository_of(selection.suite)
    commit, root = merge_base(repo, base), Path(repo.working_dir).resolve()
    with tempfile.TemporaryDirectory(prefix="flopwatch-base-") as folder:
        tree = export_tree(repo, commit, Path(folder).resolve())
        here = Path.cwd().resolve()
        settings = load_settings(tree / here.relative_to(root)) if here.is_relative_to(root) else project.settings
        old_triton, new_triton = pinned_tritons(project, settings, specs, tree, root)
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
        judgements = compare(pipeline, paired(old, new), goal)
    triage = Triage(project.store.path)
    judgements = [for_the_gate(judgement, triage, require_gpu) for judgement in judgements]
    return Gate(base, commit, (old_triton.info.name, new_triton.info.name), judgements)


def _base_cases(pipeline: Pipeline, selection: Selection, triton: Triton) -> list[CaseInfo]:
    if not selection.suite.exists():
        return []
    try:
        return pipeline.cases(replace(selection, suite=locate(selection.suite)), triton)
    except UserError as error:
        log.warning("The base's suite is of no use, so every case counts as new. %s", error)
        return []
