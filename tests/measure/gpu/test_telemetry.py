import sys
import time
from types import SimpleNamespace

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


def test_amd_throttling_is_a_counter_that_rose_while_watching(monkeypatch):
    counts = iter(range(1000))
    module = amdsmi(
        clock_info=lambda gpu, kind: {"clk": 1900},
        power_info=lambda gpu: {"current_socket_power": "N/A"},
        violation_status=lambda gpu: {"acc_ppt_pwr": next(counts), "acc_socket_thrm": 77, "acc_hbm_thrm": "N/A"},
    )
    monkeypatch.setitem(sys.modules, "amdsmi", module)
    conditions = watched(open_telemetry("hip", "0000:05:00.0"))
    assert (conditions.clock_mhz, conditions.watts, conditions.throttling) == (1900, None, {"power"})


def test_without_a_management_library_nothing_is_known(monkeypatch):
    monkeypatch.setitem(sys.modules, "amdsmi", None)
    telemetry = open_telemetry("hip", "0000:05:00.0")
    assert (watched(telemetry).clock_mhz, telemetry.processes()) == (None, None)
