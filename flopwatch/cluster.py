"""The pipeline on Dask distributed: builds and checks on any worker, and each case's timing on one GPU worker."""

import functools
import logging
import threading
import zlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from . import cache
from .build.artifact import CaseInfo
from .check.outcome import Check
from .errors import UserError
from .measure.contender import Card
from .measure.goal import Goal
from .pipeline import Build, Pipeline, Selection
from .pipeline.builder import load_artifact, save_artifact
from .pipeline.machine import describe_machine
from .pipeline.pipeline import Answer, Job, Order, Progress
from .pipeline.results import Finding
from .pipeline.timed import Earlier
from .project import Project
from .schema import Machine
from .suite import built_in_suite
from .targets import Target
from .tritons import Provider, Triton

LOCAL = "local"
# A worker that is started with `--resources GPU=1` times cases, one at a time.
GPU = "GPU"
CONNECT_SECONDS = 30

Blobs = list[bytes]


class _Setup(NamedTuple):
    """What a worker needs to stand in for the client."""

    timeout: float
    check_seconds: float
    triton_repo: str | None
    build_command: str | None
    built_in_suite: Path


class Cluster(Pipeline):
    def __init__(
        self, address: str, project: Project, jobs: int | None, timeout: float, check_seconds: float, progress: Progress
    ) -> None:
        super().__init__(jobs, timeout, check_seconds, progress)
        try:
            import distributed
        except ImportError:
            raise UserError("--dask needs Dask distributed. Run `pip install distributed`.") from None
        self._targets = project.selection().targets
        self._setup = _Setup(
            timeout, check_seconds, project.settings.triton_repo, project.settings.build_command, built_in_suite()
        )
        self._lost = (distributed.KilledWorker, CancelledError)
        try:
            if address == LOCAL:
                shape = {
                    "n_workers": self.pool.size,
                    "threads_per_worker": 1,
                    "resources": {GPU: 1},
                    "memory_limit": None,
                }
                self.client = distributed.Client(
                    **shape, host="127.0.0.1", dashboard_address=None, silence_logs=logging.CRITICAL
                )
            else:
                self.client = distributed.Client(address, timeout=CONNECT_SECONDS)
            self.client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise UserError(
                f"No Dask worker answers at {address} ({error}). Start a scheduler and workers, or use --dask local."
            ) from None
        # The pool's threads only wait for tasks.
        self.pool.size = sum(self.client.nthreads().values())

    def __exit__(self, *error: object) -> None:
        self.client.close()
        super().__exit__(*error)

    @functools.cached_property
    def _gpus(self) -> tuple[list[str], Machine, Card | None]:
        """The workers that will time, one for each GPU of one kind of machine."""
        workers = self.client.scheduler_info(n_workers=-1)["workers"]
        offering = sorted(address for address, worker in workers.items() if worker["resources"].get(GPU))
        found = {address: self._call(_describe, worker=address) for address in offering}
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

    def cases(self, selection: Selection, triton: Triton | None = None) -> list[CaseInfo]:
        return self._call(_cases, selection.suite, self.targets(selection)[0], triton)

    def _build_one(self, selection: Selection, order: Order) -> Build:
        build, blobs = self._call(_build, selection.suite, order)
        _keep(blobs)
        return replace(build, suite=selection.suite)

    def _check_one(self, build: Build) -> Check:
        return self._call(_check, build, _blobs_of([build]))

    def _time_one(self, builds: list[Build], goal: Goal, earlier: list[Earlier | None]) -> list[Finding]:
        # Cards of one model differ, so a case keeps to its own while that one lives.
        workers = self._gpus[0]
        worker = workers[zlib.crc32(builds[0].case.name.encode()) % len(workers)]
        blobs = _blobs_of(builds, [each.result.artifact for each in earlier if each and each.result.artifact])
        return self._call(_time, self.machine, builds, goal, earlier, blobs, worker=worker)

    def _time_all(self, function: Callable[[Job], Answer], jobs: Sequence[Job]) -> list[Answer]:
        return self._each("Timing", function, jobs)

    def _call(self, task: Callable[..., Any], *arguments: Any, worker: str | None = None) -> Any:
        place = {"workers": [worker], "allow_other_workers": True, "resources": {GPU: 1}} if worker else {}
        try:
            # As one object, or Dask would rebuild the arguments' containers.
            answer = self.client.submit(_Task(task, self._setup, arguments), pure=False, **place).result()
        except self._lost as error:
            raise UserError(
                f"The Dask cluster lost a task ({error}). See its workers' logs, and run the command again."
            ) from None
        if isinstance(answer, UserError):
            raise answer
        return answer


class _Task:
    def __init__(self, function: Callable[..., Any], setup: _Setup, arguments: tuple[Any, ...]) -> None:
        self.call = functools.partial(function, setup, *arguments)

    def __call__(self) -> Any:
        try:
            return self.call()
        except UserError as error:
            return error  # Raised, it would be logged with a traceback.


_starting = threading.Lock()


@functools.cache
def _pipelines(setup: _Setup) -> Pipeline:
    return Pipeline(None, setup.timeout, setup.check_seconds)


def _here(setup: _Setup) -> Pipeline:
    with _starting:
        return _pipelines(setup)


def _suite_here(setup: _Setup, suite: Path) -> Path:
    if suite != setup.built_in_suite and not suite.exists():
        raise UserError(f"A Dask worker cannot see {suite}. Keep the suite at the same path on every machine.")
    return built_in_suite() if suite == setup.built_in_suite else suite


def _triton_here(setup: _Setup, triton: Triton) -> Triton:
    if triton.path.exists():
        return triton
    if triton.info.kind == "local":
        raise UserError(f"A Dask worker cannot see {triton.path}. Share that folder, or name a release or a commit.")
    return Provider(setup.triton_repo, setup.build_command).get(triton.info.name)


def _describe(setup: _Setup) -> tuple[Machine, Card | None]:
    pipeline = _here(setup)
    found = pipeline.machine, pipeline.runner.card
    pipeline.runner.close()
    return found


def _cases(setup: _Setup, suite: Path, target: Target, triton: Triton | None) -> list[CaseInfo]:
    return _here(setup).builder.cases(_suite_here(setup, suite), target, triton and _triton_here(setup, triton))


def _build(setup: _Setup, suite: Path, order: Order) -> tuple[Build, Blobs]:
    build = _here(setup).builder.build(
        _suite_here(setup, suite), *order._replace(triton=_triton_here(setup, order.triton))
    )
    return build, _blobs_of([build])


def _check(setup: _Setup, build: Build, blobs: Blobs) -> Check:
    _keep(blobs)
    return _here(setup)._check_one(replace(build, suite=_suite_here(setup, build.suite)))


def _time(
    setup: _Setup, machine: Machine, builds: list[Build], goal: Goal, earlier: list[Earlier | None], blobs: Blobs
) -> list[Finding]:
    if _here(setup).machine != machine:
        raise UserError(f"The GPU worker of {machine.name} is gone. Start it, and run the command again to go on.")
    _keep(blobs)
    return _here(setup)._time_one(
        [replace(build, suite=_suite_here(setup, build.suite)) for build in builds], goal, earlier
    )


def _blobs_of(builds: Iterable[Build], others: Iterable[str] = ()) -> Blobs:
    """Machines share no cache, so binaries travel with their tasks."""
    artifacts = [*(build.artifact for build in builds), *filter(None, map(load_artifact, others))]
    return [cache.get_blob(name) for name in {n for each in artifacts for n in (save_artifact(each), *each.blobs())}]


def _keep(blobs: Blobs) -> None:
    for blob in blobs:
        cache.put_blob(blob)
