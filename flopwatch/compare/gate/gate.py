"""The working tree's suite against that of the commit where its branch left the base."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...build.artifact import CaseInfo
from ...core.errors import UserError
from ...core.settings import Settings, load_settings
from ...measure.goal import ForVerdict
from ...pipeline import Pipeline
from ...pipeline.project import Project
from ...store.triage import Triage
from ...suites.base_tree import BaseTree
from ...suites.finding import built_in_suite, locate, split_suite
from ...suites.selection import Selection
from ...tritons import Triton
from ..pairs import compare, paired
from ..requirements import requiring_check
from ..verdict import Judgement
from .base import is_as_at, merge_base, repository_of
from .export import exported, listed_files, sharing, suite_at_base
from .obstacles import Obstacle, failed_imports, installed_copies, shared_triton, unusable_base
from .pins import pinned_tritons
from .policy import for_the_gate, is_accepted, obstructed


@dataclass(frozen=True)
class Gate:
    base: str
    commit: str
    tritons: tuple[str, str]
    judgements: list[Judgement]
    # How many builds apply to neither side, and so have no judgement.
    unsupported: int
    # Those that nobody has accepted.
    obstacles: list[Obstacle]


def gate(
    pipeline: Pipeline,
    project: Project,
    selection: Selection,
    base: str,
    goal: ForVerdict,
    specs: Sequence[str] = (),
    require_gpu: bool = False,
    require_check: bool = False,
) -> Gate:
    """`specs` replaces the pins of both sides."""
    repo = repository_of(selection.suite)
    commit, obstacles, triage = merge_base(repo, base), [], Triage(project.store.path)
    with exported(repo, commit) as tree:
        root, settings = Path(tree.root), project.settings
        try:
            settings = load_settings(tree.mirrored(Path.cwd())) if Path.cwd().is_relative_to(root) else settings
        except UserError as error:
            obstacles.append(unusable_base(_as_in_repository(error, tree), commit))
        old_triton, new_triton = pinned_tritons(project, settings, specs, tree.mirrored(root), root)
        tree = sharing(tree, old_triton.path.resolve() / "triton")
        tree.save()
        old_selection = _at_base(selection, settings, tree)
        new_cases, old_cases = pipeline.cases(selection, new_triton), []
        try:
            old_cases = _base_cases(pipeline, old_selection, old_triton) if old_selection else []
        except UserError as error:
            obstacles.append(unusable_base(_as_in_repository(error, tree), commit))
        chosen = set(selection.choose(list(dict.fromkeys(case.name for case in new_cases + old_cases))))
        old, new = (
            pipeline.build(side, [triton], [case for case in cases if case.name in chosen]) if side else []
            for side, triton, cases in ((old_selection, old_triton, old_cases), (selection, new_triton, new_cases))
        )
        _refuse_if_mixed(tree)
        pairs = paired(old, new)
        is_untouched = old_triton.info.id == new_triton.info.id and is_as_at(repo, commit)
        judgements = compare(pipeline, pairs, goal, is_untouched, triage)
        _refuse_if_mixed(tree)
        tracked = listed_files(repo, "--recurse-submodules")
        obstacles += failed_imports(old, commit)
        obstacles += [*installed_copies(tree, tracked, new), *shared_triton(tree, tracked, old_triton, new_triton)]
    judgements = [obstructed(for_the_gate(each, triage, require_gpu), obstacles, triage) for each in judgements]
    return Gate(
        base,
        commit,
        (old_triton.info.name, new_triton.info.name),
        list(map(requiring_check, judgements)) if require_check else judgements,
        len(pairs) - len(judgements),
        [obstacle for obstacle in obstacles if not is_accepted(obstacle, triage)],
    )


def _at_base(selection: Selection, settings: Settings, tree: BaseTree) -> Selection | None:
    """With the base's own suite and configurations. None if it can have none of these configurations."""
    own = load_settings().suite
    is_from_settings = own and _resolved(own) == (selection.suite, selection.arguments)
    at_base = is_from_settings and settings.suite
    suite, arguments = _resolved(at_base) if at_base else (selection.suite, selection.arguments)
    # An installed built-in suite takes nothing from the repository, and a Dask worker has a copy of its own.
    if suite != built_in_suite() or tree.is_of_working_tree(suite) or selection.configs:
        suite = suite_at_base(tree, suite)
    configs = [
        settings.config(config.name) if config.name in settings.configs else config
        for config in selection.configs
        if config.name in settings.configs or all(tree.locate(Path(plugin)).exists() for plugin in config.plugins)
    ]
    moved = replace(selection, suite=suite, arguments=arguments, configs=tuple(configs))
    return moved if configs or not selection.configs else None


def _resolved(suite: str) -> tuple[Path, tuple[str, ...]]:
    path, arguments = split_suite(suite)
    return path.expanduser().resolve(), arguments


def _base_cases(pipeline: Pipeline, selection: Selection, triton: Triton) -> list[CaseInfo]:
    if not selection.suite.exists():
        return []
    locate(selection.suite)
    return pipeline.cases(selection, triton)


def _as_in_repository(error: UserError, tree: BaseTree) -> str:
    return str(error).replace(f"{tree.mirrored(Path(tree.root))}/", "")


def _refuse_if_mixed(tree: BaseTree) -> None:
    if tree.refusal.exists():
        raise UserError(
            f"The base would read {os.fsdecode(tree.refusal.read_bytes())} from the working tree, so the sides cannot "
            "be told apart. Name that file relative to `__file__` or the working folder, or read it with `open`."
        )
