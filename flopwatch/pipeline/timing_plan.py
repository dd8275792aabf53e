"""What takes part when a case is timed: its builds, its baselines and the last run's binaries."""

from collections.abc import Sequence
from typing import NamedTuple

from ..build.builds import Build
from ..build.cache import load_artifact
from ..core.schema import Result
from ..measure.goal import Goal
from ..measure.workload import Workload
from .results import picks_labelled


class LastRun(NamedTuple):
    """The last timed result of a series."""

    record: str
    result: Result


class TimingPlan:
    """Each list gives, for a build or a baseline, the index of the workload that stands for it."""

    def __init__(self, builds: Sequence[Build], goal: Goal, last_runs: Sequence[LastRun | None]) -> None:
        self.builds = builds
        self.workloads: list[Workload] = []
        self.of_builds: list[int | None] = []
        for build in builds:
            twins = (index for other, index in zip(builds, self.of_builds, strict=False) if build.same_as(other))
            twin = next(twins, None) if goal.shortcut else None
            self.of_builds.append(self._add(self._kernel(build)) if twin is None and _can_run(build) else twin)
        self.kernels = len(self.workloads)

        newest = builds[-1]
        names = () if goal.is_comparison else newest.case.baselines
        self.of_baselines = {name: self._add(Workload(newest.suite, newest.case.name, baseline=name)) for name in names}
        self.sustained = len(self.workloads)
        self.of_last_runs = [each and self._last_run(each.result) for each in last_runs]

    def _kernel(self, build: Build) -> Workload:
        # Sides whose inputs are equal also share the buffers, wherever their suites lie.
        twins = [other for other in self.builds if build.check_hash and other.check_hash == build.check_hash]
        if not build.artifact.native:
            return Workload(build.suite, build.case.name, build.artifact, buffers_from=twins[-1].suite)
        environment, plugins = build.environment or {}, build.config.plugins
        return Workload(build.suite, build.case.name, build.artifact, environment=environment, plugins=plugins)

    def _last_run(self, result: Result) -> int | None:
        artifact = load_artifact(result.artifact) if result.artifact else None
        if not artifact or (picks := picks_labelled(artifact, result.tuned)) is None:
            return None
        for build, index in zip(self.builds, self.of_builds, strict=True):
            if build.code_hash == result.code_hash and not picks:
                return index
        workload = Workload(self.builds[-1].suite, result.case, artifact, picks=picks)
        return self.workloads.index(workload) if workload in self.workloads else self._add(workload)

    def _add(self, workload: Workload) -> int:
        self.workloads.append(workload)
        return len(self.workloads) - 1


def _can_run(build: Build) -> bool:
    return build.artifact.status == "ok" and not (build.artifact.native and build.environment is None)
