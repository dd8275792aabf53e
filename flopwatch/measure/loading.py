"""In a GPU worker: the GPU, each case's inputs and expectation, and each workload as a function."""

import runpy
from functools import cache
from pathlib import Path

from ..build.replay import Replay
from ..case import Case
from ..check.expectation import Expectation
from ..suites.isolation import activate
from ..suites.loading import load_cases, load_cases_anyhow
from ..suites.tensors import seeded_inputs
from .bench import Bench, Function
from .gpu.device import this_gpu
from .gpu.telemetry import open_telemetry
from .rotation import Rotation
from .workload import Workload


@cache
def bench() -> Bench:
    gpu = this_gpu()
    return Bench(gpu, open_telemetry(gpu.target.backend, gpu.address))


def function(workload: Workload, picks: tuple[int, ...]) -> Function:
    gpu = bench().gpu
    if workload.artifact and workload.artifact.problem:
        return Replay(workload.artifact.problem.recipe.choose(picks), gpu.load, gpu.device)
    case = case_of(workload)
    launch = case.launch if workload.baseline is None else case.baselines[workload.baseline]
    return lambda inputs: launch(*inputs)


def case_of(workload: Workload) -> Case:
    activate(workload.suite)
    for plugin in workload.plugins:
        _install_plugin(plugin)
    cases = (load_cases if workload.native else load_cases_anyhow)(workload.suite)
    if workload.case not in cases:
        raise LookupError(f"The suite {workload.suite.name} has no such case. Name the right one with --suite.")
    return cases[workload.case]


@cache
def _install_plugin(path: str) -> None:
    runpy.run_path(path)


@cache
def rotation_of(suite: Path, name: str) -> Rotation:
    return Rotation(seeded_inputs(load_cases_anyhow(suite)[name].inputs, bench().gpu.device))


@cache
def expectation_of(suite: Path, name: str) -> Expectation:
    return Expectation(load_cases_anyhow(suite)[name], rotation_of(suite, name).fresh)


def timed_inputs(workload: Workload) -> Rotation:
    return rotation_of(workload.buffers_from or workload.suite, workload.case)
