"""Confirms that the ends differ, then searches what lies between for the case that suffered most."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...build.builds import Build
from ...build.bundle import load_bundle
from ...core.errors import Exit
from ...measure.goal import ForVerdict
from ...pipeline import Pipeline
from ...pipeline.project import Project
from ...store.triage import Triage
from ...suites.selection import Selection
from ..pairs import compare, paired
from ..verdict import Judgement, Verdict, worst_first
from .creep import Creep, creep_beside
from .lines import Line, line_between, line_in_bundle, merged_branch
from .parting import parting_stage
from .search import Boundary, find_boundaries
from .tester import Probe, Tester

FAULTS = (Verdict.WRONG, Verdict.FAILED)
# Builds the selection under one Triton.
Builds = Callable[[str, Selection], list[Build]]


@dataclass(frozen=True)
class Culprit:
    boundary: Boundary
    judgement: Judgement
    # The boundary goes back along the good end's side branch: `last_good` is a fix that the bad end lacks.
    is_missing_fix: bool = False
    # Those of the last good Triton and the bad one, if the case is wrong or failed.
    builds: tuple[Build, Build] | None = None

    @property
    def tuned(self) -> str | None:
        """The autotune configuration that is wrong or fails."""
        if self.builds and self.judgement.agreement and (problem := self.builds[1].artifact.problem):
            return problem.recipe.label(self.judgement.agreement.picks)
        crash = self.builds and self.builds[1].artifact.crash
        return crash.tuned if crash else self.judgement.result.tuned


@dataclass(frozen=True)
class Bisection:
    line: Line
    # Of every case at the two ends, worst first. The first is the one that was bisected.
    ends: list[Judgement]
    culprits: list[Culprit] = field(default_factory=list)
    probes: dict[str, Probe] = field(default_factory=dict)
    # How many Tritons were tried, and how many different binaries were timed.
    builds: int = 2
    timed: int = 0
    # The cases that are newly wrong or failed at the bad end, and were not bisected, with their builds at both ends.
    other_faults: list[tuple[Judgement, Build, Build]] = field(default_factory=list)
    creep: Creep | None = None

    @property
    def has_found(self) -> bool:
        return bool(self.culprits or self.creep)

    @property
    def first_bad(self) -> list[str]:
        return list(self.culprits[0].boundary.suspects) if self.culprits else []

    @property
    def status(self) -> Exit:
        if self.has_found:
            return Exit.PROBLEM
        settled = (Verdict.IDENTICAL, Verdict.UNCHANGED, Verdict.FASTER)
        return Exit.FINE if all(each.verdict in settled or each.excuse for each in self.ends) else Exit.INCONCLUSIVE


def bisect(
    pipeline: Pipeline,
    selection: Selection,
    line: Line,
    builds: Builds,
    goal: ForVerdict,
    inside: Callable[[str], list[str]] = lambda commit: [],
    scope: object = None,
    triage: Triage | None = None,
) -> Bisection:
    """`inside` gives the commits that a merge brought in. `scope` is whatever else a journal depends on."""
    pairs = paired(builds(line.specs[0], selection), builds(line.specs[-1], selection))
    judgements = worst_first(compare(pipeline, pairs, goal, triage=triage))
    if not (regressed := [judgement for judgement in judgements if _is_regression(judgement)]):
        return Bisection(line, judgements, timed=2 * any(judgement.change is not None for judgement in judgements))
    by_series = {new.series: (old, new) for old, new in pairs if old and new}
    (good, bad), *others = (by_series[each.result.case, each.result.target, each.result.config] for each in regressed)
    worst = regressed[0].result
    narrowed = replace(selection, patterns=(worst.case,), exact=True, targets=(worst.target,), configs=(bad.config,))
    tester = Tester(pipeline, lambda spec: builds(spec, replace(narrowed, shard=None))[0], goal, good, bad)
    tester.begin(line, regressed[0], scope)

    def search(specs: Sequence[str]) -> list[Boundary]:
        boundaries = []
        for boundary in find_boundaries(specs, tester.test, tester.loss, tester.least, tester.smallest):
            merged = inside(boundary.suspects[0]) if len(boundary.suspects) == 1 and specs is line.specs else []
            # If the loss creeps in along the merged branch, the merge itself is the step.
            boundaries += (merged and search([boundary.last_good, *merged, *boundary.suspects])) or [boundary]
        return boundaries

    def culprit(boundary: Boundary) -> Culprit:
        found = Culprit(boundary, tester.judge(boundary), boundary.last_good in line.side_branch)
        if tester.symptom not in FAULTS:
            return found
        sides = tester.built(boundary.last_good), tester.built(boundary.suspects[-1])
        found = replace(found, builds=sides)
        tuned = found.tuned if tester.holds_outputs else found.judgement.result.tuned
        return replace(found, judgement=replace(found.judgement, stage=parting_stage(*sides, tuned)))

    boundaries = search(line.specs)
    culprits, creep = list(map(culprit, boundaries)), creep_beside(boundaries, line, tester)
    tester.finish()
    ends = regressed + [judgement for judgement in judgements if judgement not in regressed]
    faults = [(each, *pair) for each, pair in zip(regressed[1:], others, strict=True) if each.verdict in FAULTS]
    return Bisection(line, ends, culprits, tester.probes, len(tester.probes), tester.timed, faults, creep)


def _is_regression(judgement: Judgement) -> bool:
    was_sound = judgement.old is not None and judgement.old.result.status == "ok"
    return was_sound and judgement.is_problem and judgement.verdict is not Verdict.MISSING


def bisect_tritons(
    pipeline: Pipeline, project: Project, selection: Selection, good: str, bad: str, goal: ForVerdict
) -> Bisection:
    """Over releases, or over the commits of the project's Triton repository."""
    provider = project.provider
    line = line_between(provider, good, bad)
    listed = {case.name: case for case in pipeline.cases(selection, provider.get(line.specs[0]))}

    def builds(spec: str, chosen: Selection) -> list[Build]:
        return pipeline.build(chosen, [provider.get(spec)], [listed[name] for name in chosen.choose(list(listed))])

    def inside(commit: str) -> list[str]:
        return merged_branch(provider, commit) if line.is_commits else []

    return bisect(pipeline, selection, line, builds, goal, inside, provider.build_command, Triage(project.store.path))


def bisect_bundle(
    pipeline: Pipeline,
    bundle: Path,
    selection: Selection,
    good: str,
    bad: str,
    goal: ForVerdict,
    triage: Triage | None = None,
) -> Bisection:
    """Over the Tritons that a bundle holds."""
    everything = replace(selection, shard=None)
    first, last = (load_bundle(bundle, everything, [spec])[0].triton for spec in (good, bad))
    line = line_in_bundle([build.triton for build in load_bundle(bundle, everything)], first, last)
    return bisect(
        pipeline, selection, line, lambda spec, chosen: load_bundle(bundle, chosen, [spec]), goal, triage=triage
    )
