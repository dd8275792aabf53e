"""What the figures that need a GPU share."""

import sys
from collections.abc import Sequence
from pathlib import Path

from flopwatch.build.builds import Build
from flopwatch.measure.bench import Rotation
from flopwatch.measure.loading import bench
from flopwatch.measure.workload import Workload
from flopwatch.pipeline import Pipeline
from flopwatch.pipeline.project import Project
from flopwatch.suites.finding import built_in_suite
from flopwatch.suites.loading import load_cases
from flopwatch.suites.selection import Selection
from flopwatch.suites.tensors import seeded_inputs

GEMM = "gemm/portable/v3_grouped/fp16/4096x4096x8192"
BRIEF_GEMM = "gemm/portable/v3_grouped/fp16/1024x1024x512"
TUNED_GEMM = "gemm/portable/v4_tuned/fp16/4096x4096x8192"
ATTENTION = "attention/portable/flash/fp16/b4_h16_s4096_d128"


def build_here(pipeline: Pipeline, names: Sequence[str] = (), suite: Path | None = None) -> list[Build]:
    """With the installed Triton, for the GPU that is present."""
    if pipeline.present is None:
        sys.exit("This figure needs a GPU. `flopwatch doctor` says why there is none.")
    tritons = Project().tritons(["installed"])
    print(f"{pipeline.machine.gpu}, Triton {tritons[0].info.name}")
    return pipeline.build(Selection(suite or built_in_suite(), tuple(names), exact=True), tritons)


def workloads(*names: str) -> list[Workload]:
    with Pipeline() as pipeline:
        return [Workload(build.suite, build.case.name, build.artifact) for build in build_here(pipeline, names)]


def rotation_of(workload: Workload) -> Rotation:
    return Rotation(seeded_inputs(load_cases(workload.suite)[workload.case].inputs, bench().gpu.device))
