"""The two sides of one case on the GPU, for their outputs."""

import tempfile
from pathlib import Path

from ..build.builds import Build
from ..core.agreement import Agreement
from ..core.workers import WorkerError
from ..measure.client import GpuClient
from ..measure.gpu.lock import exclusive
from ..measure.workload import Workload


def hold_on_gpu(gpu: GpuClient, old: Build, new: Build) -> Agreement:
    assert gpu.card is not None
    before, after = _workload(old), _workload(new)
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


def _workload(build: Build) -> Workload:
    environment, plugins = (build.environment or {}, build.config.plugins) if build.artifact.native else ({}, ())
    return Workload(build.suite, build.case.name, build.artifact, environment=environment, plugins=plugins)
