"""What a Dask worker does: it hands each task to a local executor of its own."""

import functools
import threading
import uuid
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ...build.artifact import CaseInfo
from ...build.builds import Build, Order
from ...build.cache import load_artifact, save_artifact
from ...check.outcome import Check
from ...core import cache
from ...core.agreement import Agreement
from ...core.errors import UserError
from ...core.schema import Machine
from ...core.settings import Settings
from ...core.workers.reports import listening, noting_tracebacks
from ...measure.goal import Goal
from ...measure.workload import FoundGpu
from ...predict import Forecast
from ...suites.finding import built_in_suite
from ...suites.selection import Selection
from ...targets import Target
from ...tritons import Provider, Triton
from ...tritons.specs import pinned_in
from ..results import SampledResult
from ..timing_plan import LastRun
from .executor import Limits
from .local import LocalExecutor

Blobs = list[bytes]
PROGRESS_TOPIC = "flopwatch-progress"
_starting = threading.Lock()


class Setup(NamedTuple):
    """What a worker needs to stand in for the client."""

    limits: Limits
    settings: Settings
    built_in_suite: Path


class Task:
    def __init__(self, function: Callable[..., Any], setup: Setup, arguments: tuple[Any, ...]) -> None:
        self.call = functools.partial(function, setup, *arguments)
        self.name = uuid.uuid4().hex

    def __call__(self) -> tuple[Any, list[str]]:
        """Its answer, and the tracebacks behind that."""
        with listening("progress", self._publish), noting_tracebacks() as tracebacks:
            try:
                return self.call(), tracebacks
            except UserError as error:
                return error, tracebacks  # Raised, it would be logged with a traceback.

    def _publish(self, doing: str) -> None:
        from distributed import get_worker

        get_worker().log_event(PROGRESS_TOPIC, (self.name, doing))


def describe(setup: Setup) -> tuple[Machine, FoundGpu | None]:
    executor = _here(setup)
    found = executor.machine, executor.gpu.card
    executor.gpu.close()
    return found


def cases(setup: Setup, selection: Selection, target: Target, triton: Triton | None) -> list[CaseInfo]:
    here = replace(selection, suite=_suite_here(setup, selection.suite))
    return _here(setup).cases(here, target, triton and _triton_here(setup, triton))


def build(setup: Setup, order: Order) -> tuple[Build, Blobs]:
    suite, triton = _suite_here(setup, order.suite), _triton_here(setup, order.triton)
    made = _here(setup).build(order._replace(suite=suite, triton=triton, config=order.config.in_this_install()))
    return replace(made, suite=order.suite, config=order.config), blobs_of([made])


def check(setup: Setup, made: Build, blobs: Blobs) -> Check:
    keep(blobs)
    return _here(setup).check(replace(made, suite=_suite_here(setup, made.suite)))


def predict(setup: Setup, made: Build, blobs: Blobs) -> Forecast:
    keep(blobs)
    return _here(setup).predict(replace(made, suite=_suite_here(setup, made.suite)))


def time(
    setup: Setup, machine: Machine, builds: list[Build], goal: Goal, last_runs: list[LastRun | None], blobs: Blobs
) -> list[SampledResult]:
    if _here(setup).machine != machine:
        raise UserError(f"The GPU worker of {machine.name} is gone. Start it, and run the command again to go on.")
    keep(blobs)
    return _here(setup).time([replace(made, suite=_suite_here(setup, made.suite)) for made in builds], goal, last_runs)


def hold(setup: Setup, old: Build, new: Build, on_gpu: bool, blobs: Blobs) -> Agreement:
    keep(blobs)
    # A task that has not been granted the worker's GPU must not open it.
    method = _here(setup).hold if on_gpu else _here(setup).hold_without_gpu
    return method(*(replace(made, suite=_suite_here(setup, made.suite)) for made in (old, new)))


def blobs_of(builds: Iterable[Build], others: Iterable[str] = ()) -> Blobs:
    """Machines share no cache, so binaries travel with their tasks."""
    artifacts = [*(made.artifact for made in builds), *filter(None, map(load_artifact, others))]
    return [cache.get_blob(name) for name in {n for each in artifacts for n in (save_artifact(each), *each.blobs())}]


def keep(blobs: Blobs) -> None:
    for blob in blobs:
        cache.put_blob(blob)


_executor = functools.cache(LocalExecutor)


def _here(setup: Setup) -> LocalExecutor:
    with _starting:
        return _executor(setup.limits)


def _suite_here(setup: Setup, suite: Path) -> Path:
    if suite != setup.built_in_suite and not suite.exists():
        raise UserError(f"A Dask worker cannot see {suite}. Keep the suite at the same path on every machine.")
    return built_in_suite() if suite == setup.built_in_suite else suite


def _triton_here(setup: Setup, triton: Triton) -> Triton:
    if triton.path.exists():
        return triton
    if triton.info.kind == "local" and not pinned_in(triton.info.name):
        raise UserError(f"A Dask worker cannot see {triton.path}. Share that folder, or name a release or a commit.")
    return Provider.of(setup.settings).get(triton.info.name)
