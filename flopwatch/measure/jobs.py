"""What a GPU worker is asked to do. It keeps one case's inputs and staged sides from call to call."""

import runpy
import statistics
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import torch

from ..build.replay import Replay
from ..case import Case, Unsupported
from ..check.outcome import Check
from ..check.reference import expected_outputs
from ..check.tolerance import mismatch
from ..errors import UserError, explain, refuse_if_disk_is_full
from ..gpu.device import this_gpu
from ..gpu.presence import NoGpu
from ..gpu.telemetry import open_telemetry
from ..stats import round_noise
from ..suite import load_cases, load_cases_anyhow
from ..tensors import PoisonEmpty, seeded_inputs, tensors_in
from .bench import Bench, Function, Rotation
from .contender import Card, Contender, Trial, Vitals
from .protocol import COPIES, Layout, Timed, Turn

TUNING_SECONDS = 0.02
# The earliest configuration this close to the best wins, so that a tie does not flip from night to night.
TUNING_TIE = 1.005
# Drivers average their load over up to a second.
IDLE_SECONDS = 1.2
BUSY_PERCENT = 5
VITALS_SECONDS = 2


class _Problem(NamedTuple):
    rotation: Rotation
    expected: list[torch.Tensor]


@cache
def bench() -> Bench:
    gpu = this_gpu()
    return Bench(gpu, open_telemetry(gpu.target.backend, gpu.address))


def describe() -> Card | str:
    """The GPU, or why there is none."""
    try:
        gpu, telemetry = bench().gpu, bench().telemetry
    except NoGpu as error:
        return str(error)
    partition = {"partition": mode} if (mode := telemetry.partition()) else {}
    return Card(gpu.target, gpu.address, gpu.software() | telemetry.versions() | partition, gpu.stand_in)


def trial(contender: Contender, captured: bool) -> Trial:
    """Raises only if the process is no longer fit to use the GPU."""
    try:
        return _trial(contender, captured)
    except Unsupported as error:
        return Trial(Check("unsupported", str(error)))
    except UserError:
        raise
    except Exception as error:
        refuse_if_disk_is_full(error)
        bench().gpu.synchronize()
        return Trial(Check("failed", explain(error)))


def stage(side: int, contender: Contender, layout: Layout, captured: bool) -> None:
    copies = [function(contender, contender.picks or ()) for _ in range(COPIES)]
    bench().stage(side, copies, _problem(contender.suite, contender.case).rotation, layout, captured)


def run(turns: Sequence[Turn]) -> Timed:
    return bench().run(turns)


def is_busy(own_processes: int) -> bool:
    """Whether another process is working on the GPU. One that merely holds memory there does no harm."""
    telemetry = bench().telemetry
    if (telemetry.processes() or 0) <= own_processes:
        return False
    time.sleep(IDLE_SECONDS)
    return (telemetry.busy_percent() or 0) > BUSY_PERCENT


def vitals() -> Vitals:
    gpu = bench().gpu
    side, dtype = (64, torch.float32) if gpu.stand_in else (4096, torch.float16)
    rotation = Rotation(tuple(torch.randn(2, side, side, dtype=dtype, device=gpu.device)))
    session = bench().session([[lambda matrices: torch.matmul(*matrices)]] * 2, rotation)
    session.warm_up()
    session.pair(session.rounds_in(VITALS_SECONDS))
    first, second = session.traces
    return Vitals(first.conditions, round_noise(first.paired, second.paired), bench().telemetry.processes())


def clear() -> None:
    _problem.cache_clear()
    bench().clear()


def function(contender: Contender, picks: tuple[int, ...], poison: bool = False) -> Function:
    gpu = bench().gpu
    if contender.artifact and contender.artifact.problem:
        return Replay(contender.artifact.problem.recipe.choose(picks), gpu.load, gpu.device, poison)
    case = _case(contender)
    launch = case.launch if contender.baseline is None else case.baselines[contender.baseline]

    def call(inputs: Sequence[Any]) -> Any:
        if not poison:
            return launch(*inputs)
        with PoisonEmpty():
            return launch(*inputs)

    return call


def _trial(contender: Contender, captured: bool) -> Trial:
    case = _case(contender)
    rotation, expected = _problem(contender.suite, contender.case)
    picks, spent = (contender.picks, 0.0) if contender.picks is not None else _tune(contender, rotation)
    inputs = rotation.fresh()
    outputs = tensors_in(function(contender, picks, poison=contender.baseline is None)(inputs))
    bench().gpu.synchronize()
    # A native launcher's code is unknown, and Triton's default for fp32 products is tf32.
    tf32 = contender.native or bool(contender.artifact and contender.artifact.tf32)
    with torch.no_grad():
        fault = mismatch(case, tensors_in(inputs), outputs, expected, tf32=tf32, flops=case.flops)
    if fault:
        return Trial(Check("wrong", fault, "gpu"), picks, gpu_seconds=spent)
    seconds = bench().rough_seconds(function(contender, picks), rotation, captured)
    return Trial(Check("ok", checked="gpu"), picks, seconds, rotation.bytes, spent + 7 * seconds)


def _tune(contender: Contender, rotation: Rotation) -> tuple[tuple[int, ...], float]:
    """Picks for each autotuned launch in turn, by paired rounds of the whole recipe. Also the GPU seconds spent."""
    picks: tuple[int, ...] = ()
    spent = 0.0
    problem = contender.artifact and contender.artifact.problem
    for step in problem.recipe.tuned if problem else ():
        candidates = [[function(contender, (*picks, choice))] for choice in range(len(step.choices))]
        session = Bench(bench().gpu, bench().telemetry).session(candidates, rotation)
        session.pair(session.rounds_in(TUNING_SECONDS * len(candidates)))
        medians = [statistics.median(trace.paired) for trace in session.traces]
        picks += (next(side for side, seconds in enumerate(medians) if seconds <= min(medians) * TUNING_TIE),)
        spent += session.gpu_seconds
    return picks, spent


def _case(contender: Contender) -> Case:
    for plugin in contender.plugins:
        _install_plugin(plugin)
    cases = (load_cases if contender.native else load_cases_anyhow)(contender.suite)
    if contender.case not in cases:
        raise LookupError(f"The suite {contender.suite.name} has no such case. Name the right one with --suite.")
    return cases[contender.case]


@cache
def _install_plugin(path: str) -> None:
    runpy.run_path(path)


@cache
def _problem(suite: Path, name: str) -> _Problem:
    case = load_cases_anyhow(suite)[name]
    rotation = Rotation(seeded_inputs(case.inputs, bench().gpu.device))
    return _Problem(rotation, expected_outputs(case, rotation.fresh()))
