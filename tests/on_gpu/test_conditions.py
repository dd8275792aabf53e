"""What NVML or amdsmi says while the GPU multiplies large matrices."""

import time
from statistics import fmean
from types import SimpleNamespace

import pytest
import torch

from flopwatch.core.schema import POWER
from flopwatch.measure.gpu.telemetry import open_telemetry

# NVML's power is the mean of the last second.
LEAD_SECONDS, WINDOW_SECONDS = 1.2, 1.0


@pytest.fixture(scope="module")
def telemetry(real_gpu):
    return open_telemetry(real_gpu.target.backend, real_gpu.address)


@pytest.fixture(scope="module")
def readings(real_gpu, telemetry):
    a, b = torch.randn(2, 8192, 8192, dtype=torch.float16, device=real_gpu.device)
    torch.matmul(a, b)
    real_gpu.synchronize()
    found, began = [], time.monotonic()
    while time.monotonic() < began + LEAD_SECONDS + WINDOW_SECONDS:
        for _ in range(20):
            torch.matmul(a, b)
        asked = time.monotonic()
        names = ("joules", "clock_mhz", "watts", "throttling", "busy_percent")
        reading = {name: getattr(telemetry, name)() for name in names}
        found.append(SimpleNamespace(**reading, at=asked, took=time.monotonic() - asked))
        real_gpu.synchronize()
    return [reading for reading in found if reading.at > began + LEAD_SECONDS]


def test_the_clock_and_the_power_are_in_megahertz_and_watts(readings):
    assert 500 < fmean(reading.clock_mhz for reading in readings) < 3000
    assert 200 < fmean(reading.watts for reading in readings) < 1600


def test_the_energy_counter_rises_as_the_power_says(readings):
    first, last = readings[0], readings[-1]
    watts = fmean(reading.watts for reading in readings)
    assert (last.joules - first.joules) / (last.at - first.at) == pytest.approx(watts, rel=0.25)


def test_a_large_product_meets_the_power_cap(readings):
    assert POWER in set().union(*(reading.throttling for reading in readings))


def test_no_reading_sleeps(readings):
    assert min(reading.took for reading in readings) < 0.05


def test_this_process_and_its_load_are_seen(telemetry, readings):
    assert telemetry.processes() >= 1
    assert max(reading.busy_percent for reading in readings) > 50


def test_the_versions_of_the_driver_and_the_runtime_are_known(real_gpu, telemetry):
    assert any("." in version for version in telemetry.versions().values())
    assert int(real_gpu.software()["runtime"].partition(".")[0]) >= 6
