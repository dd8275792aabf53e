"""What takes part when a case is timed: its builds, its baselines and the last run's binaries."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from ..build.builds import Build
from ..build.cache import load_artifact
from ..core.schema import Result
from ..measure.goal import Contest, Goal
from ..measure.weighing import floor_of
from ..measure.workload import TuningRules, Workload
from .last_picks import LastPicks


class LastRun(NamedTuple):
    """The last timed result of a series."""

    record: str
    result: Result


class TimingPlan:
    """Each list gives, for a build or a baseline, the index of the workload that stands for it."""

    def __init__(
        self,
        builds: Sequence[Build],
        are_sound: Sequence[bool],
        goal: Goal,
        last_runs: Sequence[LastRun | None],
        last_picks: LastPicks,
    ) -> None:
        self.builds, self.goal = builds, goal
        self.workloads: list[Workload] = []
        self.of_builds: list[int | None] = []
        for build, is_sound, last in zip(builds, are_sound, last_runs, strict=True):
            twins = (index for other, index in zip(builds, self.of_builds, strict=False) if build.same_as(other))
            index = next(twins, None) if goal.shortcut and is_sound else None
            if index is None and is_sound and _can_run(build):
                index = self._add(
                    self._kernel(build).favouring(last_picks.recall(build) or (last and last.result.tuned))
                )
            self.of_builds.append(index)
        self.kernels = len(self.workloads)

        newest = builds[-1]
        names = () if goal.is_comparison else newest.case.baselines
        self.of_baselines = {name: self._add(Workload(newest.suite, newest.case, baseline=name)) for name in names}
        self.of_last_runs = [each and self._last_run(each.result) for each in last_runs]
        problems = (each.artifact.problem for each in self.workloads if each.artifact)
        if any(problem and problem.recipe.draws_alike for problem in problems):
            self.workloads = [replace(each, draws_alike=True) for each in self.workloads]

    def contest(self, alive: list[int], spent: float) -> Contest:
        """Among the workloads that passed their check, by their places in that list."""
        kernels = [index for index in alive if index < self.kernels]
        wanted = [(kernels[0], other) for other in kernels[1:]] if self.goal.is_comparison else pairwise(kernels)
        pairs = {
            tuple(sorted((alive.index(old), alive.index(new))))
            for old, new in (*wanted, *zip(self.of_last_runs, self.of_builds, strict=True))
            if old != new and old in alive and new in alive
        }
        return Contest(
            [(old, new) for old, new in sorted(pairs)],
            [alive.index(index) for index in self.of_baselines.values() if index in alive],
            self.builds[-1].case.floor,
            any(workload.native for workload in self.workloads),
            spent,
        )

    def _kernel(self, build: Build) -> Workload:
        if build.artifact.native:
            environment, plugins = build.live_environment(), build.config.plugins
            return Workload(build.suite, build.case, build.artifact, environment=environment, plugins=plugins)
        # Sides whose inputs are equal also share the buffers, wherever their suites lie.
        twins = [other for other in self.builds if other.check_hash == build.check_hash]
        rules = TuningRules(self.goal.figure, floor_of(self.goal.floor, build.case.floor, native=False))
        return Workload(build.suite, build.case, build.artifact, tuning_rules=rules, buffers_from=twins[-1].suite)

    def _last_run(self, result: Result) -> int | None:
        artifact = load_artifact(result.artifact) if result.artifact else None
        if not artifact or (picks := artifact.picks(result.tuned)) is None:
            return None
        for build, index in zip(self.builds, self.of_builds, strict=True):
            if build.code_hash == result.code_hash:
                return index
        workload = Workload(self.builds[-1].suite, self.builds[-1].case, artifact, picks=picks)
        return self.workloads.index(workload) if workload in self.workloads else self._add(workload)

    def _add(self, workload: Workload) -> int:
        self.workloads.append(workload)
        return len(self.workloads) - 1


def _can_run(build: Build) -> bool:
    if build.artifact.native:
        return build.has_own_triton and not build.case.is_test
    return build.artifact.status == "ok"
