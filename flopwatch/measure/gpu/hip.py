"""AMD's runtime, as hip_runtime_api.h of ROCm 6 and 7 declares it."""

import contextlib
import ctypes
import os
import re
from ctypes import POINTER, byref, c_char_p, c_int, c_uint, c_void_p
from pathlib import Path
from typing import Any

from ...build.recipe import Launch
from ...core.schema import UNNAMED_CARDS
from .driver import DEVICE, SHARED_CALLS, Driver, DriverError, Handle, Signatures, mapped_library

# hipEventDisableSystemFence: recording an event does not write the caches back.
NO_FENCE = 0x20000000
# The size of hipDeviceProp_tR0600, and where it keeps gcnArchName.
PROPERTIES_BYTES = 1472
ARCHITECTURE_AT = 1160
# hipDeviceAttributePciChipId, which ROCm 6 lacks.
PCI_ID = 10020
PCI_DEVICES = Path("/sys/bus/pci/devices")
# By PCI id, as libdrm's amdgpu.ids names them. A VF is a virtual machine's view of the card.
MODELS = {
    0x74A0: "MI300A",
    0x74A1: "MI300X",
    0x74A2: "MI308X",
    0x74A5: "MI325X",
    0x74A8: "MI308X HF",
    0x74A9: "MI300X HF",
    0x74B5: "MI300X VF",
    0x74B6: "MI308X",
    0x74B9: "MI325X VF",
    0x74BD: "MI300X HF",
    0x75A0: "MI350X",
    0x75A3: "MI355X",
    0x75B0: "MI350X VF",
    0x75B3: "MI355X VF",
}
# Set before torch's first work on the GPU: rocBLAS reads its variable only as torch makes its one handle.
LIBRARY_SETTINGS = {
    # Or rocBLAS hands its products over to hipBLASLt on gfx950, and two baselines are one.
    "ROCBLAS_USE_HIPBLASLT": "0",
    # Or torch copies channels-last tensors to NCHW for MIOpen, within the baseline's time.
    "PYTORCH_MIOPEN_SUGGEST_NHWC": "1",
}
_LAUNCH = [Handle, *[c_uint] * 7, Handle, POINTER(c_void_p)]
_CALLS: Signatures = {
    **SHARED_CALLS,
    "RuntimeGetVersion": [POINTER(c_int)],
    "GetDevicePropertiesR0600": [c_char_p, c_int],
    "EventCreateWithFlags": [POINTER(Handle), c_uint],
    "ModuleLaunchKernel": [*_LAUNCH, c_void_p],
    "ModuleLaunchCooperativeKernel": _LAUNCH,
    "GetErrorString": [c_int],
}


class Hip(Driver):
    PREFIX = "hip"
    CALLS = _CALLS
    PROCESSOR_COUNT = 63

    def __init__(self, path: str) -> None:
        super().__init__(path)
        for name, value in LIBRARY_SETTINGS.items():
            os.environ.setdefault(name, value)

    def call(self, name: str, *arguments: Any) -> None:
        try:
            super().call(name, *arguments)
        except DriverError:
            # HIP keeps the error, and torch would take it for that of its next kernel.
            with contextlib.suppress(AttributeError):
                self.library.hipGetLastError()
            raise

    def describe(self, code: int) -> str:
        self._calls["GetErrorString"].restype = c_char_p
        return self._calls["GetErrorString"](code).decode(errors="replace")

    def card(self) -> str:
        name = super().card()
        model = MODELS.get(self._pci_id()) if name in UNNAMED_CARDS else None
        return f"AMD Instinct {model}" if model else name

    def architecture(self) -> str:
        properties = ctypes.create_string_buffer(PROPERTIES_BYTES)
        self.call("GetDevicePropertiesR0600", properties, DEVICE)
        found = re.match(rb"gfx\w+", properties.raw[ARCHITECTURE_AT:])
        return found[0].decode() if found else "unknown"

    def versions(self) -> dict[str, str]:
        numbers = {name: self.ask(c_int, f"{name.title()}GetVersion").value for name in ("driver", "runtime")}
        found = {name: f"{n // 10**7}.{n // 10**5 % 100}.{n % 10**5}" for name, n in numbers.items()}
        return found | _hipblaslt_version()

    def new_event(self) -> Handle:
        return self.ask(Handle, "EventCreateWithFlags", NO_FENCE)

    def launch(self, function: Handle, launch: Launch, stream: int, parameters: Any) -> None:
        if launch.cluster != (1, 1, 1):
            raise DriverError("gfx942 and gfx950 have no clusters. Launch with num_ctas=1.")
        arguments = (function, *launch.grid, launch.threads, 1, 1, launch.shared_bytes, stream, parameters)
        if launch.cooperative:
            self.call("ModuleLaunchCooperativeKernel", *arguments)
        else:
            self.call("ModuleLaunchKernel", *arguments, None)

    def _pci_id(self) -> int:
        """0 if it is not known."""
        # A partition's address ends in a function that the bus does not have.
        device = self.text("DeviceGetPCIBusId").lower().partition(".")[0]
        with contextlib.suppress(OSError, ValueError):
            return int((PCI_DEVICES / f"{device}.0/device").read_text(), 16)
        with contextlib.suppress(DriverError):
            return self.attribute(PCI_ID)
        return 0


def _hipblaslt_version() -> dict[str, str]:
    handle, version = c_void_p(), c_int()
    with contextlib.suppress(OSError, AttributeError):
        library = ctypes.CDLL(path) if (path := mapped_library("libhipblaslt")) else None
        if library and not library.hipblasLtCreate(byref(handle)):
            library.hipblasLtGetVersion(handle, byref(version))
            library.hipblasLtDestroy(handle)
    n = version.value
    return {"hipblaslt": f"{n // 10**5}.{n // 100 % 1000}.{n % 100}"} if n else {}
