import itertools
import sys
import time
from types import SimpleNamespace

import pytest

from flopwatch.measure.gpu.telemetry import POLL_SECONDS, open_telemetry


def amdsmi(**answers):
    """Answers in the shapes that amdsmi 7.0 documents."""
    calls = {f"amdsmi_get_{name}": answer for name, answer in answers.items()}
    basics = {"amdsmi_init": lambda: None, "amdsmi_get_processor_handle_from_bdf": str}
    return SimpleNamespace(AmdSmiClkType=SimpleNamespace(GFX=0), **basics, **calls)


def watched(telemetry):
    with telemetry.watching() as conditions:
        time.sleep(5 * POLL_SECONDS)
    return conditions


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


def test_amds_energy_counter_is_read_in_joules(monkeypatch):
    counter = {"energy_accumulator": 2_000_000, "counter_resolution": 15.3, "timestamp": 1}
    assert opened(monkeypatch, energy_count=lambda gpu: counter).joules() == pytest.approx(30.6)
    assert opened(monkeypatch).joules() is None


def test_without_a_management_library_nothing_is_known(monkeypatch):
    monkeypatch.setitem(sys.modules, "amdsmi", None)
    telemetry = open_telemetry("hip", "0000:05:00.0")
    assert (watched(telemetry).clock_mhz, telemetry.processes()) == (None, None)
