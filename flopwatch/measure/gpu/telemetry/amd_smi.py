"""An AMD GPU's telemetry, from the amdsmi package."""

import importlib

from .sensors import POWER, Telemetry, attempt, number

AMD_COUNTERS = {
    "acc_ppt_pwr": POWER,
    "acc_socket_thrm": "thermal",
    "acc_hbm_thrm": "thermal",
    "acc_vr_thrm": "thermal",
    "acc_prochot_thrm": "hardware",
}


class AmdSmi(Telemetry):
    """Any field of any answer may be "N/A"."""

    def __init__(self, address: str) -> None:
        self.api = importlib.import_module("amdsmi")
        self.api.amdsmi_init()
        self.gpu = self.api.amdsmi_get_processor_handle_from_bdf(address)
        self._violations: dict[str, int] = {}

    def clock_mhz(self) -> float | None:
        return number(lambda: self.api.amdsmi_get_clock_info(self.gpu, self.api.AmdSmiClkType.GFX)["clk"])

    def watts(self) -> float | None:
        return number(lambda: self.api.amdsmi_get_power_info(self.gpu)["current_socket_power"])

    def throttling(self) -> set[str]:
        status = attempt(lambda: self.api.amdsmi_get_violation_status(self.gpu)) or {}
        before = self._violations
        self._violations = {name: status[name] for name in AMD_COUNTERS if isinstance(status.get(name), int)}
        return {AMD_COUNTERS[name] for name, count in self._violations.items() if count > before.get(name, count)}

    def processes(self) -> int | None:
        return attempt(lambda: len(self.api.amdsmi_get_gpu_process_list(self.gpu)))

    def busy_percent(self) -> float | None:
        return number(lambda: self.api.amdsmi_get_gpu_activity(self.gpu)["gfx_activity"])

    def partition(self) -> str | None:
        mode = attempt(lambda: str(self.api.amdsmi_get_gpu_compute_partition(self.gpu)))
        return None if mode == "N/A" else mode

    def versions(self) -> dict[str, str]:
        return attempt(lambda: {"amdgpu": str(self.api.amdsmi_get_gpu_driver_info(self.gpu)["driver_version"])}) or {}
