import itertools
import sys
from types import SimpleNamespace

import pytest

from flopwatch.measure.gpu.telemetry import SensorWatch, Telemetry, open_telemetry
from flopwatch.measure.gpu.telemetry.watch import Progress


def amdsmi(**answers):
    """Answers in the shapes that amdsmi 7.0 documents."""
    calls = {f"amdsmi_get_{name}": answer for name, answer in answers.items()}
    basics = {"amdsmi_init": lambda: None, "amdsmi_get_processor_handle_from_bdf": str}
    return SimpleNamespace(AmdSmiClkType=SimpleNamespace(GFX=0), **basics, **calls)


def watched(telemetry, clock=None, works=range(1000)):
    """Over a second of calls of a millisecond."""
    clock = clock or SimpleNamespace()
    clock.ms = 0
    with SensorWatch(telemetry, lambda: Progress(clock.ms, clock.ms / 1000, clock.ms + 1)) as watch:
        for clock.ms in range(1000):
            watch.keep_up()
    return watch.conditions(works, 0.001)


def opened(monkeypatch, **answers):
    monkeypatch.setitem(sys.modules, "amdsmi", amdsmi(**answers))
    return open_telemetry("hip", "0000:05:00.0")


def test_amd_throttling_is_a_counter_that_moved_while_watching(monkeypatch):
    # It wraps around on the way.
    ticks = (count % 2**32 for count in itertools.count(2**32 - 3, 3))
    others = {"socket_thm_residency_acc": 77, "hbm_thm_residency_acc": "N/A"}
    telemetry = opened(
        monkeypatch,
        clock_info=lambda gpu, kind: {"clk": 1900},
        power_info=lambda gpu: {"current_socket_power": "N/A"},
        gpu_metrics_info=lambda gpu: {"ppt_residency_acc": next(ticks), **others},
    )
    assert telemetry.throttling() == {"power"}
    conditions = watched(telemetry)
    assert (conditions.clock_mhz, conditions.watts, conditions.throttling) == (1900, None, {"power"})


@pytest.mark.parametrize(("ticks", "expected"), [(5, set()), ("N/A", None), (0xFFFFFFFF, None), (None, None)])
def test_a_power_counter_that_is_not_filled_in_does_not_pass_for_a_free_clock(monkeypatch, ticks, expected):
    metrics = {"socket_thm_residency_acc": 0} | ({"ppt_residency_acc": ticks} if ticks else {})
    assert opened(monkeypatch, gpu_metrics_info=lambda gpu: metrics).throttling() == expected


def test_amds_energy_counter_is_read_in_joules(monkeypatch):
    counter = {"energy_accumulator": 2_000_000, "counter_resolution": 15.3, "timestamp": 1}
    assert opened(monkeypatch, energy_count=lambda gpu: counter).joules() == pytest.approx(30.6)
    assert opened(monkeypatch).joules() is None


def test_without_a_management_library_nothing_is_known(monkeypatch):
    monkeypatch.setitem(sys.modules, "amdsmi", None)
    telemetry = open_telemetry("hip", "0000:05:00.0")
    assert (watched(telemetry).clock_mhz, telemetry.processes()) == (None, None)


def test_energy_comes_from_the_counter_and_from_those_works_alone():
    clock, telemetry = SimpleNamespace(), Telemetry()
    telemetry.watts = lambda: 1
    telemetry.joules = lambda: 5e6 + 0.7 * clock.ms + 9 * min(clock.ms, 300)
    conditions = watched(telemetry, clock, range(300, 1000))
    assert (conditions.watts, conditions.joules) == pytest.approx((700, 0.7))
    assert conditions.throttling is None


@pytest.mark.parametrize("counter", [lambda ms: 7.0, lambda ms: 1.0 + ms % 550], ids=["stuck", "wrapped"])
def test_a_counter_that_does_not_rise_gives_no_energy(counter):
    clock, telemetry = SimpleNamespace(), Telemetry()
    telemetry.watts, telemetry.joules = lambda: 600, lambda: counter(clock.ms)
    assert watched(telemetry, clock)[1:3] == (600, None)
