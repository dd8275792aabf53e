"""Does the work on Dask distributed: builds and checks on any worker, and each case's timing on one GPU worker."""

import functools
import logging
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from types import ModuleType
from typing import Any

from ...build.artifact import CaseInfo
from ...build.builds import Build, Order
from ...check.outcome import Check
from ...core.agreement import Agreement
from ...core.errors import UserError
from ...core.schema import Machine
from ...core.settings import Settings
from ...core.workers import Pool
from ...core.workers.pool import Answer, Job
from ...core.workers.reports import Listener, listener_to, report_tracebacks
from ...measure.goal import Goal
from ...measure.workload import FoundGpu
from ...predict import Forecast
from ...suites.finding import built_in_suite
from ...suites.selection import Selection
from ...targets import Target, target_named
from ...tritons import Triton
from ..machine import describe_machine
from ..results import SampledResult
from ..timing_plan import LastRun
from . import dask_tasks as tasks
from .executor import Limits

LOCAL = "local"
# A worker that is started with `--resources GPU=1` times cases, one at a time.
GPU = "GPU"
CONNECT_SECONDS = 30


class DaskExecutor:
    def __init__(self, address: str, limits: Limits, settings: Settings) -> None:
        try:
            import distributed
        except ImportError:
            raise UserError("--dask needs Dask distributed. Run `pip install distributed`.") from None
        self._targets = [target_named(name).name for name in settings.targets]
        self._setup = tasks.Setup(replace(limits, jobs=None), settings, built_in_suite())
        self._lost = (distributed.KilledWorker, CancelledError)
        try:
            self.client = _connect(distributed, address, limits.workers)
            self.client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise UserError(
                f"No Dask worker answers at {address} ({error}). Start a scheduler and workers, or use --dask local."
            ) from None
        # By the name of each task under way.
        self._listeners: dict[str, Listener] = {}
        self.client.subscribe_topic(tasks.PROGRESS_TOPIC, self._on_progress)

    @functools.cached_property
    def _gpus(self) -> tuple[list[str], Machine, FoundGpu | None]:
        """The workers that will time, one for each GPU of one kind of machine."""
        workers = self.client.scheduler_info(n_workers=-1)["workers"]
        offering = sorted(address for address, worker in workers.items() if worker["resources"].get(GPU))
        found = {address: self._call(tasks.describe, worker=address) for address in offering}
        usable = {
            a: (m, card)
            for a, (m, card) in found.items()
            if card and (not self._targets or card.target.name in self._targets)
        }
        if not usable:
            return [], describe_machine(None), None
        machine, card = min(usable.values(), key=lambda pair: pair[0].name)
        by_gpu = {
            its_card.address: address for address, (its_machine, its_card) in usable.items() if its_machine == machine
        }
        return [by_gpu[place] for place in sorted(by_gpu)], machine, card

    @functools.cached_property
    def machine(self) -> Machine:
        return self._gpus[1]

    @property
    def present(self) -> Target | None:
        return card.target if (card := self._gpus[2]) else None

    def cases(self, selection: Selection, target: Target, triton: Triton | None) -> list[CaseInfo]:
        return self._call(tasks.cases, selection, target, triton)

    def build(self, order: Order) -> Build:
        build, blobs = self._call(tasks.build, order)
        tasks.keep(blobs)
        return build

    def check(self, build: Build) -> Check:
        return self._call(tasks.check, build, tasks.blobs_of([build]))

    def predict(self, build: Build) -> Forecast:
        return self._call(tasks.predict, build, tasks.blobs_of([build]))

    def time(self, builds: list[Build], goal: Goal, last_runs: list[LastRun | None]) -> list[SampledResult]:
        blobs = tasks.blobs_of(builds, [each.result.artifact for each in last_runs if each and each.result.artifact])
        return self._call(tasks.time, self.machine, builds, goal, last_runs, blobs, worker=self._worker_of(builds[0]))

    def hold(self, old: Build, new: Build) -> Agreement:
        on_gpu = self.present is not None and self.present.name == new.target
        worker = self._worker_of(new) if on_gpu else None
        return self._call(tasks.hold, old, new, on_gpu, tasks.blobs_of([old, new]), worker=worker)

    def map(self, function: Callable[[Job], Answer], jobs: Sequence[Job], on_gpu: bool) -> list[Answer]:
        # The pool starts no workers: its threads only wait for tasks.
        return Pool(max(sum(self.client.nthreads().values()), 1)).map(function, jobs)

    def close(self) -> None:
        self.client.close()

    def _worker_of(self, build: Build) -> str:
        """Cards of one model differ, so a case keeps to its own while that one lives."""
        workers = self._gpus[0]
        return workers[zlib.crc32(build.case.name.encode()) % len(workers)]

    def _on_progress(self, event: tuple[float, tuple[str, str]]) -> None:
        _, (name, doing) = event
        if listener := self._listeners.get(name):
            listener(doing)

    def _call(self, function: Callable[..., Any], *arguments: Any, worker: str | None = None) -> Any:
        place = {"workers": [worker], "allow_other_workers": True, "resources": {GPU: 1}} if worker else {}
        # As one object, or Dask would rebuild the arguments' containers.
        task = tasks.Task(function, self._setup, arguments)
        self._listeners[task.name] = listener_to("progress")
        try:
            answer, tracebacks = self.client.submit(task, pure=False, **place).result()
        except self._lost as error:
            raise UserError(
                f"The Dask cluster lost a task ({error}). See its workers' logs, and run the command again."
            ) from None
        finally:
            del self._listeners[task.name]
        report_tracebacks(tracebacks)
        if isinstance(answer, UserError):
            raise answer
        return answer


def _connect(distributed: ModuleType, address: str, workers: int) -> Any:
    if address != LOCAL:
        return distributed.Client(address, timeout=CONNECT_SECONDS)
    shape = {"n_workers": workers, "threads_per_worker": 1, "resources": {GPU: 1}, "memory_limit": None}
    return distributed.Client(**shape, host="127.0.0.1", dashboard_address=None, silence_logs=logging.CRITICAL)
