"""What the figures that need a GPU share."""

import statistics
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from flopwatch.build.builds import Build
from flopwatch.compare.rules import Rules
from flopwatch.compare.verdict import Judgement
from flopwatch.measure.goal import ForVerdict
from flopwatch.measure.loading import bench
from flopwatch.measure.rotation import Rotation
from flopwatch.measure.workload import Workload
from flopwatch.pipeline import Pipeline
from flopwatch.pipeline.project import Project
from flopwatch.pipeline.run import Run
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
        return [Workload(build.suite, build.case, build.artifact) for build in build_here(pipeline, names)]


def verdict_on(pipeline: Pipeline, old: Build, new: Build) -> tuple[Judgement, float]:
    """By the product's own rule, and with its GPU seconds. The two are taken for one case with different code."""
    sampled = pipeline.executor.time([old, new], ForVerdict(shortcut=False), [None, None])
    sides = Run(pipeline.machine, [old, new], sampled).sides
    unknown = (replace(side, result=msgspec.structs.replace(side.result, code_hash=None, flops=None)) for side in sides)
    judgement = Rules().judge(*unknown)
    if judgement is None or judgement.change is None:
        sys.exit(f"{new.case.name} was not timed. {sides[0].result.reason or sides[1].result.reason}")
    return judgement, sum(side.result.gpu_seconds or 0 for side in sides)


def describe_cost(seconds: Sequence[float]) -> str:
    return f"GPU seconds a verdict: median {statistics.median(seconds):.1f}, at most {max(seconds):.1f}"


def rotation_of(workload: Workload) -> Rotation:
    return Rotation(seeded_inputs(load_cases(workload.suite)[workload.case.name].inputs, bench().gpu.device))
