"""An AMD GPU's telemetry, from the amdsmi package."""

import importlib

from ....core.schema import POWER
from .sensors import Telemetry, attempt, number

POWER_RESIDENCY = "ppt_residency_acc"
# Each counts the ticks for which one limit has held the clock down.
RESIDENCIES = {
    POWER_RESIDENCY: POWER,
    "socket_thm_residency_acc": "thermal",
    "hbm_thm_residency_acc": "thermal",
    "vr_thm_residency_acc": "thermal",
    "prochot_residency_acc": "hardware",
}
# The driver's counters have 32 bits, and amdsmi knows only 64 set bits as a counter that was not filled in.
NOT_FILLED = 0xFFFFFFFF


class AmdSmi(Telemetry):
    """Any field of any answer may be "N/A"."""

    def __init__(self, address: str) -> None:
        self.api = importlib.import_module("amdsmi")
        self.api.amdsmi_init()
        self.gpu = self.api.amdsmi_get_processor_handle_from_bdf(address)
        self._residencies = self._read_residencies()

    def clock_mhz(self) -> float | None:
        return number(lambda: self.api.amdsmi_get_clock_info(self.gpu, self.api.AmdSmiClkType.GFX)["clk"])

    def watts(self) -> float | None:
        return number(lambda: self.api.amdsmi_get_power_info(self.gpu)["current_socket_power"])

    def joules(self) -> float | None:
        def microjoules() -> float:
            counter = self.api.amdsmi_get_energy_count(self.gpu)
            return counter["energy_accumulator"] * counter["counter_resolution"]

        return number(lambda: microjoules() / 1e6)

    def throttling(self) -> set[str] | None:
        before, self._residencies = self._residencies, self._read_residencies()
        if POWER_RESIDENCY not in before.keys() & self._residencies.keys():
            return None
        return {RESIDENCIES[name] for name, ticks in self._residencies.items() if ticks != before.get(name, ticks)}

    def processes(self) -> int | None:
        return attempt(lambda: len(self.api.amdsmi_get_gpu_process_list(self.gpu)))

    def busy_percent(self) -> float | None:
        return number(lambda: self.api.amdsmi_get_gpu_activity(self.gpu)["gfx_activity"])

    def partition(self) -> str | None:
        mode = attempt(lambda: str(self.api.amdsmi_get_gpu_compute_partition(self.gpu)))
        return None if mode == "N/A" else mode

    def versions(self) -> dict[str, str]:
        return attempt(lambda: {"amdgpu": str(self.api.amdsmi_get_gpu_driver_info(self.gpu)["driver_version"])}) or {}

    def _read_residencies(self) -> dict[str, int]:
        """amdsmi_get_violation_status gives the same counters, but sleeps for 100 ms first."""
        metrics = attempt(lambda: self.api.amdsmi_get_gpu_metrics_info(self.gpu)) or {}
        return {name: metrics[name] for name in RESIDENCIES if metrics.get(name) not in (None, "N/A", NOT_FILLED)}
