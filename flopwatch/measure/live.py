"""In a GPU worker of its own: the GPU as the engine of a live run."""

import functools
import time
from typing import Any

import torch

from ..build.builds import Build
from ..build.recipe import Recipe
from ..build.recorder.absent_gpu import Properties, imitate
from ..build.recorder.posing import AsGpu
from ..build.recorder.refusal import Unrecordable
from ..build.recorder.two_sides import TwoSides
from ..build.replay import Replay
from ..check.on_gpu import BUDGET_SECONDS
from ..check.outcome import HELD, Check, LiveOutcome, joined, not_held
from ..core.errors import explain, refuse_if_disk_is_full
from .loading import bench, install_plugins
from .workload import Workload


def run_live(workload: Workload, build: Build, makes_real_call: bool) -> LiveOutcome:
    """The file's own assertions if it has any, and then one real call. A test's own run is its real call."""
    from ..check.live import LiveRun, Venue

    driver, info, deadline = _driver(), workload.case, time.monotonic() + BUDGET_SECONDS
    install_plugins(workload)
    venue = Venue("gpu", _launch, lambda: time.monotonic() < deadline)
    run = LiveRun(driver, venue, build)
    # So that a backward pass launches from this thread, which has the GPU's context.
    with torch.autograd.set_multithreading_enabled(False):
        check, departure = run.assertions() if info.asserts else LiveOutcome(Check("ok"))
        if info.is_test or not makes_real_call or check.status != "ok":
            return LiveOutcome(check, departure)
        try:
            return LiveOutcome(joined(check, Check("ok", coverage=HELD)), run.real_call())
        except (Exception, Unrecordable) as error:
            refuse_if_disk_is_full(error)
            return LiveOutcome(joined(check, not_held(explain(error))))


@functools.cache
def _driver() -> Any:
    from ..build.recorder.live import LiveDriver

    gpu = bench().gpu
    if gpu.stand_in:
        driver = LiveDriver(imitate(gpu.target), TwoSides())
    else:
        driver = LiveDriver(Properties(gpu.target), AsGpu("cuda"))
    driver.install()
    return driver


def _launch(recipe: Recipe, storages: list[torch.Tensor]) -> None:
    """Users' code may work on any stream, so everything waits for everything."""
    gpu = bench().gpu
    torch.cuda.synchronize()
    Replay(recipe, gpu.load, gpu.device)(storages)
    gpu.synchronize()
