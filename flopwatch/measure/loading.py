"""In a GPU worker: the GPU, each case's inputs and expectation, and each workload as a function."""

import runpy
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from ..build.artifact import CaseInfo
from ..build.recipe import Recipe, essence
from ..build.replay import Replay
from ..case import Case
from ..check.expectation import Expectation
from ..core.files import digest_of
from ..suites.draws import drawing_alike
from ..suites.finding import SuiteKind, kind_of_suite
from ..suites.isolation import activate
from ..suites.loading import load_case
from ..suites.tensors import call, seeded_inputs
from .bench import Bench, Function
from .gpu.device import this_gpu
from .gpu.stand_in import on_stand_in
from .gpu.telemetry import open_telemetry
from .rotation import Inputs, Rotation
from .workload import Workload

_setups: dict[str, Rotation] = {}


@cache
def bench() -> Bench:
    gpu = this_gpu()
    return Bench(gpu, open_telemetry(gpu.target.backend, gpu.address))


def function(workload: Workload, picks: tuple[int, ...]) -> Function:
    gpu = bench().gpu
    if workload.artifact and workload.artifact.problem:
        setup, recipe = workload.artifact.problem.recipe.choose(picks).apart()
        replay, complete = Replay(recipe, gpu.load, gpu.device), completing(setup)
        return lambda inputs: replay(complete(inputs))
    case = case_of(workload)
    launch = case.launch if workload.baseline is None else case.baselines[workload.baseline]
    if gpu.stand_in and kind_of_suite(workload.suite) is SuiteKind.SCRIPT:
        launch = on_stand_in(launch)
    return lambda inputs: call(launch, inputs)


def completing(setup: Recipe) -> Callable[[Inputs], Sequence[Any]]:
    """Adds to a copy of the inputs its own copy of the tensors that the set-up makes."""
    gpu, key = bench().gpu, digest_of(essence(setup))
    if setup.outputs and key not in _setups:
        _setups[key] = Rotation(Replay(setup, gpu.load, gpu.device, poison=True)(()))

    def complete(inputs: Inputs) -> Sequence[Any]:
        if key not in inputs.kept:
            inputs.kept[key] = _setups[key].fresh()
        return (*inputs, *inputs.kept[key])

    return complete if setup.outputs else lambda inputs: inputs


def case_of(workload: Workload) -> Case:
    install_plugins(workload)
    return _loaded(workload.suite, workload.case, anyhow=not workload.native)


def _loaded(suite: Path, info: CaseInfo, anyhow: bool) -> Case:
    if (case := load_case(suite, info.name, info.arguments, anyhow)) is None:
        raise LookupError(f"The suite {suite.name} has no such case. Name the right one with --suite.")
    return case


def install_plugins(workload: Workload) -> None:
    activate(workload.suite)
    for plugin in workload.plugins:
        _install_plugin(plugin)


@cache
def _install_plugin(path: str) -> None:
    runpy.run_path(path)


def rotation_of(workload: Workload) -> Rotation:
    return _rotation(workload.suite, workload.case, workload.draws_alike)


def expectation_of(workload: Workload) -> Expectation:
    return _expectation(workload.suite, workload.case, workload.draws_alike)


def timed_inputs(workload: Workload) -> Rotation:
    return _rotation(workload.buffers_from or workload.suite, workload.case, workload.draws_alike)


def forget_case() -> None:
    _expectation.cache_clear()
    _rotation.cache_clear()
    _setups.clear()


@cache
def _rotation(suite: Path, info: CaseInfo, draws_alike: bool) -> Rotation:
    return Rotation(seeded_inputs(_case(suite, info, draws_alike).inputs, bench().gpu.device))


@cache
def _expectation(suite: Path, info: CaseInfo, draws_alike: bool) -> Expectation:
    return Expectation(_case(suite, info, draws_alike), _rotation(suite, info, draws_alike).fresh)


def _case(suite: Path, info: CaseInfo, draws_alike: bool) -> Case:
    case = _loaded(suite, info, anyhow=True)
    return drawing_alike(case) if draws_alike else case
