"""In a GPU worker: the GPU, each case's inputs and expected outputs, and each workload as a function."""

import runpy
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import torch

from ..build.replay import Replay
from ..case import Case
from ..check.reference import expected_outputs
from ..suites.loading import load_cases, load_cases_anyhow
from ..suites.tensors import PoisonEmpty, seeded_inputs
from .bench import Bench, Function, Rotation
from .gpu.device import this_gpu
from .gpu.telemetry import open_telemetry
from .workload import Workload


class CaseData(NamedTuple):
    rotation: Rotation
    expected: list[torch.Tensor]


@cache
def bench() -> Bench:
    gpu = this_gpu()
    return Bench(gpu, open_telemetry(gpu.target.backend, gpu.address))


def function(workload: Workload, picks: tuple[int, ...], poison: bool = False) -> Function:
    gpu = bench().gpu
    if workload.artifact and workload.artifact.problem:
        return Replay(workload.artifact.problem.recipe.choose(picks), gpu.load, gpu.device, poison)
    case = case_of(workload)
    launch = case.launch if workload.baseline is None else case.baselines[workload.baseline]

    def call(inputs: Sequence[Any]) -> Any:
        if not poison:
            return launch(*inputs)
        with PoisonEmpty():
            return launch(*inputs)

    return call


def case_of(workload: Workload) -> Case:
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
def case_data(suite: Path, name: str) -> CaseData:
    case = load_cases_anyhow(suite)[name]
    rotation = Rotation(seeded_inputs(case.inputs, bench().gpu.device))
    return CaseData(rotation, expected_outputs(case, rotation.fresh()))
