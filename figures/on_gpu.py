"""What the figures that need a GPU share."""

import sys
from collections.abc import Sequence
from pathlib import Path

from flopwatch.measure import jobs
from flopwatch.measure.bench import Rotation
from flopwatch.measure.contender import Contender
from flopwatch.pipeline import Build, Pipeline, Selection
from flopwatch.project import Project
from flopwatch.suite import built_in_suite, load_cases
from flopwatch.tensors import seeded_inputs

GEMM = "gemm/portable/v3_grouped/fp16/4096x4096x8192"
BRIEF_GEMM = "gemm/portable/v3_grouped/fp16/1024x1024x512"
TUNED_GEMM = "gemm/portable/v4_tuned/fp16/4096x4096x8192"
ATTENTION = "attention/portable/flash/fp16/b4_h16_s4096_d128"


def build_here(pipeline: Pipeline, names: Sequence[str] = (), suite: Path | None = None) -> list[Build]:
    """With the installed Triton, for the GPU that is present."""
    if pipeline.present is None:
        sys.exit(f"This figure needs a GPU. {pipeline.runner.found}")
    tritons = Project().tritons(["installed"])
    print(f"{pipeline.machine.gpu}, Triton {tritons[0].info.name}")
    return pipeline.build(Selection(suite or built_in_suite(), tuple(names), exact=True), tritons)


def contenders(*names: str) -> list[Contender]:
    with Pipeline() as pipeline:
        return [Contender(build.suite, build.case.name, build.artifact) for build in build_here(pipeline, names)]


def rotation_of(contender: Contender) -> Rotation:
    return Rotation(seeded_inputs(load_cases(contender.suite)[contender.case].inputs, jobs.bench().gpu.device))
