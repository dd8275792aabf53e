"""An NVIDIA GPU's telemetry, from NVML."""

import importlib

from ....core.schema import POWER
from .sensors import Telemetry, attempt, number

NVML_REASONS = {0x4: POWER, 0x8: "hardware", 0x20: "thermal", 0x40: "thermal", 0x80: "power brake"}


class Nvml(Telemetry):
    def __init__(self, address: str) -> None:
        self.api = importlib.import_module("pynvml")
        self.api.nvmlInit()
        self.gpu = self.api.nvmlDeviceGetHandleByPciBusId(address)

    def clock_mhz(self) -> float | None:
        return number(lambda: self.api.nvmlDeviceGetClockInfo(self.gpu, self.api.NVML_CLOCK_SM))

    def watts(self) -> float | None:
        return number(lambda: self.api.nvmlDeviceGetPowerUsage(self.gpu) / 1000)

    def joules(self) -> float | None:
        return number(lambda: self.api.nvmlDeviceGetTotalEnergyConsumption(self.gpu) / 1000)

    def throttling(self) -> set[str] | None:
        bits = attempt(lambda: self.api.nvmlDeviceGetCurrentClocksThrottleReasons(self.gpu))
        return None if bits is None else {reason for bit, reason in NVML_REASONS.items() if bits & bit}

    def processes(self) -> int | None:
        return attempt(lambda: len(self.api.nvmlDeviceGetComputeRunningProcesses(self.gpu)))

    def busy_percent(self) -> float | None:
        return number(lambda: self.api.nvmlDeviceGetUtilizationRates(self.gpu).gpu)

    def versions(self) -> dict[str, str]:
        return attempt(lambda: {"driver": str(self.api.nvmlSystemGetDriverVersion())}) or {}
