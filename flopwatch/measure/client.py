"""The GPU's workers: one for recorded builds and baselines, and others for native launchers and for live runs."""

from functools import cached_property
from typing import Any

from ..core.errors import log
from ..core.files import digest_of
from ..core.workers import Worker, WorkerError
from .gpu.presence import may_have_gpu
from .workload import FoundGpu, Workload

JOBS = f"{__package__}.jobs"


class GpuClient:
    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self._workers: dict[str, Worker] = {}

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()

    @cached_property
    def found(self) -> FoundGpu | str:
        """The GPU, or why there is none."""
        if not may_have_gpu():
            return "There is no GPU here."
        try:
            found = self.call(None, "describe")
        except WorkerError as error:
            found = f"The GPU cannot be opened. {error}"
        if isinstance(found, str):
            log.warning("%s", found)
            self.close()
        return found

    @property
    def card(self) -> FoundGpu | None:
        return None if isinstance(self.found, str) else self.found

    def worker_of(self, workload: Workload | None) -> Worker:
        environment, plugins = (workload.environment, workload.plugins) if workload else ({}, ())
        kind = "live" if workload and workload.live else "native" if workload and workload.native else "replay"
        key = digest_of(kind, environment, plugins)
        return self._workers.setdefault(key, Worker(environment))

    def call(self, workload: Workload | None, job: str, *args: Any, takes_seconds: float = 0) -> Any:
        """After any failure the worker is replaced: a GPU fault spoils its process for good."""
        worker = self.worker_of(workload)
        try:
            return worker.call(f"{JOBS}:{job}", *args, seconds=self.timeout + takes_seconds)
        except WorkerError:
            worker.close()
            raise

    def is_busy(self) -> bool:
        return self.call(None, "is_busy", max(sum(worker.running for worker in self._workers.values()), 1))

    def clear(self) -> None:
        for worker in self._workers.values():
            try:
                if worker.running:
                    worker.call(f"{JOBS}:clear", seconds=self.timeout)
            except WorkerError:
                worker.close()
