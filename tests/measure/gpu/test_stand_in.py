"""The stand-in's power cap and queue, on which other tests rest."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from flopwatch.build.cache import save_artifact
from flopwatch.suites.selection import Selection

SUITE = Path(__file__).parents[2] / "specimens/launchers.py"

# The second side has 4% more workgroups. The events are recorded here, so that nothing waits unless it is told to.
PROBE = """
import json, os, sys, time, torch
from msgspec.structs import replace
from flopwatch.build.cache import load_artifact
from flopwatch.build.replay import Replay
from flopwatch.measure.gpu.device import Gpu
from flopwatch.measure.gpu.driver import DriverError
from flopwatch.measure.gpu.telemetry import open_telemetry

gpu, recipe, inputs = Gpu(), load_artifact(sys.argv[1]).problem.recipe, [torch.ones(1000), torch.ones(1000)]
sides = [Replay(recipe, lambda launch: gpu.load(replace(launch, grid=(n, 1, 1))), gpu.device) for n in (25, 26)]
telemetry = open_telemetry("hip", gpu.address)

def queue(side, calls):
    for _ in range(calls):
        sides[side](inputs)
    gpu.driver.call("EventRecord", event := gpu.driver.new_event(), 0)
    return event

def last_seconds(turns):
    events = [queue(*turn) for turn in turns]
    return [gpu.driver.seconds_between(*pair) for pair in (events[-3:-1], events[-2:])]

def alone(side):
    queue(side, 500)
    joules, _ = telemetry.joules(), telemetry.throttling()
    seconds = last_seconds([(side, 1), (side, 1), (side, 98)])[1] / 98
    began = time.monotonic()
    read = telemetry.clock_mhz(), telemetry.watts(), (telemetry.joules() - joules) / 100, sorted(telemetry.throttling())
    return dict(zip(("mhz", "watts", "joules", "throttling"), read), seconds=seconds, lag=time.monotonic() - began)

def faults(event):
    try:
        gpu.driver.call("EventSynchronize", event)
    except DriverError:
        return True
    return False

found = {"paired": last_seconds([(0, 1), (1, 1)] * 200), "hot": alone(0), "cool": alone(1)}
os.environ["STAND_IN_DRAW"] = "{}"
found["free"] = alone(0)
gpu.synchronize()
os.environ["STAND_IN_MOST_QUEUED"] = "10"
first, second = queue(0, 6), queue(0, 4)
found["faults"] = [faults(first), queue(0, 6) and faults(second), faults(queue(0, 5))]
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def found(cpu, installed, stand_in):
    (build,) = cpu.build(Selection(SUITE, ("plain",), ("gfx950",)), [installed])
    staged = {
        "PYTHONPATH": str(Path(__file__).with_name("healthy")),
        "STAND_IN_DRAW": json.dumps({"axpy": 1.25, "axpy:26": 1.15}),
        "STAND_IN_SPEED": "50",
    }
    command = [sys.executable, "-c", PROBE, save_artifact(build.artifact)]
    done = subprocess.run(command, env=os.environ | stand_in | staged, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_more_work_with_less_draw_is_slower_paired_and_faster_sustained(found):
    hot, cool = found["paired"]
    assert cool / hot == pytest.approx(1.04, abs=0.005)
    assert found["cool"]["seconds"] / found["hot"]["seconds"] == pytest.approx(1.04 * 1.15 / 1.25, abs=0.002)


def test_amdsmi_shows_the_cap_only_while_it_holds_the_clock_down(found):
    readings = [found[name] for name in ("hot", "cool", "free")]
    assert [(r["mhz"], r["watts"], r["throttling"]) for r in readings] == [
        (1920, 1400, ["power"]),
        (2087, 1400, ["power"]),
        (2400, 840, []),
    ]
    for reading in readings:
        assert reading["joules"] == pytest.approx(reading["watts"] * reading["seconds"], rel=0.002)


def test_reading_the_telemetry_does_not_sleep(found):
    assert min(found[name]["lag"] for name in ("hot", "cool", "free")) < 0.02


def test_waiting_for_an_event_makes_room_only_for_what_came_before_it(found):
    assert found["faults"] == [False, False, True]
