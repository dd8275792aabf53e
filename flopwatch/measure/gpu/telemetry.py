"""Clocks, power, throttling and other users of a GPU. What a driver will not tell is None."""

import importlib
import statistics
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")

POLL_SECONDS = 0.05
# Any kernel worth timing meets the power cap. The other reasons mean that the machine is unwell.
POWER = "power"
NVML_REASONS = {0x4: POWER, 0x8: "hardware", 0x20: "thermal", 0x40: "thermal", 0x80: "power brake"}
AMD_COUNTERS = {
    "acc_ppt_pwr": POWER,
    "acc_socket_thrm": "thermal",
    "acc_hbm_thrm": "thermal",
    "acc_vr_thrm": "thermal",
    "acc_prochot_thrm": "hardware",
}


@dataclass
class Conditions:
    """Each is stored as the field of Timing that has its name."""

    clock_mhz: float | None = None
    watts: float | None = None
    throttling: set[str] = field(default_factory=set)


class Telemetry:
    """Knows nothing. The subclasses ask a vendor's management library."""

    def clock_mhz(self) -> float | None:
        return None

    def watts(self) -> float | None:
        return None

    def throttling(self) -> set[str]:
        """Why the clock is lowered now, or was since the last call."""
        return set()

    def processes(self) -> int | None:
        return None

    def busy_percent(self) -> float | None:
        return None

    def partition(self) -> str | None:
        return None

    def versions(self) -> dict[str, str]:
        return {}

    @contextmanager
    def watching(self) -> Iterator[Conditions]:
        """The conditions are filled in when the block ends."""
        conditions, done = Conditions(), threading.Event()
        readings: list[tuple[float | None, float | None]] = []

        def poll() -> None:
            self.throttling()
            while not done.wait(POLL_SECONDS):
                readings.append((self.clock_mhz(), self.watts()))
                conditions.throttling |= self.throttling()

        thread = threading.Thread(target=poll, daemon=True)
        thread.start()
        try:
            yield conditions
        finally:
            done.set()
            thread.join()
        conditions.throttling |= self.throttling()
        readings = readings or [(self.clock_mhz(), self.watts())]
        conditions.clock_mhz = _mean([clock for clock, _ in readings if clock])
        conditions.watts = _mean([watts for _, watts in readings if watts])


class Nvml(Telemetry):
    def __init__(self, address: str) -> None:
        self.api = importlib.import_module("pynvml")
        self.api.nvmlInit()
        self.gpu = self.api.nvmlDeviceGetHandleByPciBusId(address)

    def clock_mhz(self) -> float | None:
        return _number(lambda: self.api.nvmlDeviceGetClockInfo(self.gpu, self.api.NVML_CLOCK_SM))

    def watts(self) -> float | None:
        return _number(lambda: self.api.nvmlDeviceGetPowerUsage(self.gpu) / 1000)

    def throttling(self) -> set[str]:
        bits = _attempt(lambda: self.api.nvmlDeviceGetCurrentClocksThrottleReasons(self.gpu)) or 0
        return {reason for bit, reason in NVML_REASONS.items() if bits & bit}

    def processes(self) -> int | None:
        return _attempt(lambda: len(self.api.nvmlDeviceGetComputeRunningProcesses(self.gpu)))

    def busy_percent(self) -> float | None:
        return _number(lambda: self.api.nvmlDeviceGetUtilizationRates(self.gpu).gpu)

    def versions(self) -> dict[str, str]:
        return _attempt(lambda: {"driver": str(self.api.nvmlSystemGetDriverVersion())}) or {}


class AmdSmi(Telemetry):
    """Any field of any answer may be "N/A"."""

    def __init__(self, address: str) -> None:
        self.api = importlib.import_module("amdsmi")
        self.api.amdsmi_init()
        self.gpu = self.api.amdsmi_get_processor_handle_from_bdf(address)
        self._violations: dict[str, int] = {}

    def clock_mhz(self) -> float | None:
        return _number(lambda: self.api.amdsmi_get_clock_info(self.gpu, self.api.AmdSmiClkType.GFX)["clk"])

    def watts(self) -> float | None:
        return _number(lambda: self.api.amdsmi_get_power_info(self.gpu)["current_socket_power"])

    def throttling(self) -> set[str]:
        status = _attempt(lambda: self.api.amdsmi_get_violation_status(self.gpu)) or {}
        before = self._violations
        self._violations = {name: status[name] for name in AMD_COUNTERS if isinstance(status.get(name), int)}
        return {AMD_COUNTERS[name] for name, count in self._violations.items() if count > before.get(name, count)}

    def processes(self) -> int | None:
        return _attempt(lambda: len(self.api.amdsmi_get_gpu_process_list(self.gpu)))

    def busy_percent(self) -> float | None:
        return _number(lambda: self.api.amdsmi_get_gpu_activity(self.gpu)["gfx_activity"])

    def partition(self) -> str | None:
        mode = _attempt(lambda: str(self.api.amdsmi_get_gpu_compute_partition(self.gpu)))
        return None if mode == "N/A" else mode

    def versions(self) -> dict[str, str]:
        return _attempt(lambda: {"amdgpu": str(self.api.amdsmi_get_gpu_driver_info(self.gpu)["driver_version"])}) or {}


def open_telemetry(backend: str, address: str) -> Telemetry:
    return _attempt(lambda: (AmdSmi if backend == "hip" else Nvml)(address)) or Telemetry()


def _attempt(ask: Callable[[], T]) -> T | None:
    """A measurement never fails for want of telemetry. Both libraries raise all sorts, amdsmi even on import."""
    try:
        return ask()
    except Exception:
        return None


def _number(ask: Callable[[], Any]) -> float | None:
    return _attempt(lambda: float(ask()))


def _mean(values: list[float]) -> float | None:
    return round(statistics.fmean(values), 1) if values else None
