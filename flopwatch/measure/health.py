"""What a GPU worker finds out about its GPU."""

import time

import torch

from .gpu.presence import NoGpu
from .loading import bench
from .rotation import Rotation
from .stats import round_noise
from .workload import FoundGpu, GpuHealth

# Drivers average their load over up to a second.
IDLE_SECONDS = 1.2
BUSY_PERCENT = 5
HEALTH_SECONDS = 2


def describe() -> FoundGpu | str:
    """The GPU, or why there is none."""
    try:
        gpu, telemetry = bench().gpu, bench().telemetry
    except NoGpu as error:
        return str(error)
    partition = {"partition": mode} if (mode := telemetry.partition()) else {}
    return FoundGpu(gpu.target, gpu.address, gpu.software() | telemetry.versions() | partition, gpu.stand_in)


def is_busy(own_processes: int) -> bool:
    """Whether another process is working on the GPU. One that merely holds memory there does no harm."""
    telemetry = bench().telemetry
    if (telemetry.processes() or 0) <= own_processes:
        return False
    time.sleep(IDLE_SECONDS)
    return (telemetry.busy_percent() or 0) > BUSY_PERCENT


def health() -> GpuHealth:
    gpu = bench().gpu
    side, dtype = (64, torch.float32) if gpu.stand_in else (4096, torch.float16)
    rotation = Rotation(tuple(torch.randn(2, side, side, dtype=dtype, device=gpu.device)))
    session = bench().session([[lambda matrices: torch.matmul(*matrices)]] * 2, rotation)
    session.warm_up()
    session.pair(session.rounds_in(HEALTH_SECONDS))
    first, second = session.traces
    return GpuHealth(first.conditions, round_noise(first.paired, second.paired), bench().telemetry.processes())
