"""Clocks, power, energy, throttling and other users of a GPU. What a driver will not tell is None."""

from .amd_smi import AmdSmi
from .nvml import Nvml
from .sensors import POLL_SECONDS, POWER, Conditions, Telemetry, attempt

__all__ = ["POLL_SECONDS", "POWER", "Conditions", "Telemetry", "open_telemetry"]


def open_telemetry(backend: str, address: str) -> Telemetry:
    return attempt(lambda: (AmdSmi if backend == "hip" else Nvml)(address)) or Telemetry()
