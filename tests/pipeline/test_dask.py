import os
import subprocess
from pathlib import Path

import msgspec
import pytest

from flopwatch.core.settings import Settings
from flopwatch.measure.goal import ForRecord
from flopwatch.pipeline.executors.dask import DaskExecutor
from flopwatch.pipeline.executors.executor import Limits
from flopwatch.pipeline.pipeline import Pipeline
from flopwatch.suites.selection import Selection

LAUNCHERS = Path(__file__).parents[1] / "specimens/launchers.py"


def without_times(result):
    return msgspec.structs.replace(
        result, timing=bool(result.timing), baselines=len(result.baselines), gpu_seconds=None
    )


def test_dask_gives_the_same_record_even_when_a_worker_is_killed(gpu, installed, monkeypatch):
    monkeypatch.setenv("STAND_IN_ADDRESS", f"{os.getpid()}")
    selection = Selection(LAUNCHERS, ("plain", "autotune"), ("gfx950", "gfx942"))
    alone = gpu.evaluate(gpu.build(selection, [installed]), ForRecord()).record
    dask = DaskExecutor("local", Limits(2, 60, 60), Settings())
    with Pipeline(dask) as cluster:
        builds = cluster.build(selection, [installed])
        victim = dask._gpus[0][0]
        pid = dask.client.run(os.getpid, workers=[victim])[victim]
        with subprocess.Popen(["sh", "-c", f"sleep 2; kill -9 {pid}"]):
            spread = cluster.evaluate(builds, ForRecord()).record
        assert victim not in dask.client.nthreads()
    assert (spread.machine, spread.tritons) == (alone.machine, alone.tritons)
    assert list(map(without_times, spread.results)) == list(map(without_times, alone.results))
    assert [result.checked for result in spread.results] == ["gpu", "gpu", "emulator", "emulator"]
    assert spread.results[0].seconds == pytest.approx(alone.results[0].seconds, rel=0.01)
