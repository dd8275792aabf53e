"""Clocks, power, energy, throttling and other users of a GPU. What a driver will not tell is None."""

from .amd_smi import AmdSmi
from .nvml import Nvml
from .sensors import Telemetry, attempt
from .watch import Conditions, SensorWatch

__all__ = ["Conditions", "SensorWatch", "Telemetry", "open_telemetry"]


def open_telemetry(backend: str, address: str) -> Telemetry:
    return attempt(lambda: (AmdSmi if backend == "hip" else Nvml)(address)) or Telemetry()
