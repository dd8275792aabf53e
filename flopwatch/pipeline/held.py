"""The two sides of one case on the GPU, for their outputs."""

import tempfile
from pathlib import Path

from msgspec.structs import replace

from ..build.builds import Build
from ..build.dataflow import with_plain_setup
from ..core.agreement import Agreement
from ..core.workers import WorkerError
from ..measure.client import GpuClient
from ..measure.gpu.lock import exclusive
from ..measure.workload import Workload


def hold_on_gpu(gpu: GpuClient, old: Build, new: Build) -> Agreement:
    assert gpu.card is not None
    draws_alike = any(build.artifact.problem and build.artifact.problem.recipe.draws_alike for build in (old, new))
    before, after = _workload(old, draws_alike), _workload(new, draws_alike)
    with exclusive(gpu.card.address), tempfile.TemporaryDirectory(prefix="flopwatch-") as folder:
        saved = Path(folder, "outputs.pt")
        try:
            if after.native:
                gpu.call(after, "save_observation", after, saved)
            return gpu.call(before, "hold", before, after, saved)
        except WorkerError as error:
            return Agreement(obstacle=f"running them again failed. {error}")
        finally:
            gpu.clear()


def _workload(build: Build, draws_alike: bool) -> Workload:
    artifact = build.artifact
    if problem := artifact.problem:
        artifact = replace(artifact, problem=replace(problem, recipe=with_plain_setup(problem.recipe)))
    environment, plugins = (build.live_environment(), build.config.plugins) if artifact.native else ({}, ())
    return Workload(
        build.suite, build.case, artifact, draws_alike=draws_alike, environment=environment, plugins=plugins
    )
