"""What flopwatch needs of a GPU's driver library. HIP and CUDA name these calls alike, after their prefixes."""

import ctypes
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from ctypes import POINTER, byref, c_char_p, c_float, c_int, c_uint, c_void_p
from pathlib import Path
from typing import Any, ClassVar

from ...build.recipe import Launch, TensorMap

Handle = c_void_p
Signatures = Mapping[str, Sequence[Any]]

SHARED_CALLS: Signatures = {
    "Init": [c_uint],
    "DriverGetVersion": [POINTER(c_int)],
    "DeviceGetName": [c_char_p, c_int, c_int],
    "DeviceGetAttribute": [POINTER(c_int), c_int, c_int],
    "DeviceGetPCIBusId": [c_char_p, c_int, c_int],
    "ModuleLoadData": [POINTER(Handle), c_char_p],
    "ModuleGetFunction": [POINTER(Handle), Handle, c_char_p],
    "ModuleUnload": [Handle],
    "EventRecord": [Handle, Handle],
    "EventSynchronize": [Handle],
    "EventElapsedTime": [POINTER(c_float), Handle, Handle],
    "StreamSynchronize": [Handle],
}
# A process sees the GPU that the *_VISIBLE_DEVICES variables put first.
DEVICE = 0


class DriverError(RuntimeError):
    """A call to the library failed."""


class Driver(ABC):
    PREFIX: ClassVar[str]
    CALLS: ClassVar[Signatures]
    PROCESSOR_COUNT: ClassVar[int]

    def __init__(self, path: str) -> None:
        try:
            self.library = ctypes.CDLL(path)
            self._calls = {name: self.library[self.PREFIX + name] for name in self.CALLS}
        except (OSError, AttributeError) as error:
            raise DriverError(f"{path} cannot be used: {error}") from None
        for name, arguments in self.CALLS.items():
            self._calls[name].argtypes = list(arguments)

    def call(self, name: str, *arguments: Any) -> None:
        if code := self._calls[name](*arguments):
            raise DriverError(f"{self.PREFIX}{name} failed: {self.describe(code)} (error {code})")

    def ask(self, kind: Any, name: str, *arguments: Any) -> Any:
        """Calls a function that answers through its first parameter."""
        answer = kind()
        self.call(name, byref(answer), *arguments)
        return answer

    def text(self, name: str) -> str:
        buffer = ctypes.create_string_buffer(256)
        self.call(name, buffer, len(buffer), DEVICE)
        return buffer.value.decode(errors="replace")

    def card(self) -> str:
        return self.text("DeviceGetName")

    def attribute(self, number: int) -> int:
        return self.ask(c_int, "DeviceGetAttribute", number, DEVICE).value

    def load(self, image: bytes, entry: str, shared_bytes: int) -> tuple[Handle, Handle]:
        """A new copy of the module, and its kernel."""
        module = self.ask(Handle, "ModuleLoadData", image)
        return module, self.ask(Handle, "ModuleGetFunction", module, entry.encode())

    def seconds_between(self, start: Handle, stop: Handle) -> float:
        return self.ask(c_float, "EventElapsedTime", start, stop).value / 1000

    def encode(self, layout: TensorMap, address: int) -> bytes:
        raise DriverError("Only NVIDIA GPUs take tensor maps.")

    @abstractmethod
    def describe(self, code: int) -> str: ...

    @abstractmethod
    def architecture(self) -> str: ...

    @abstractmethod
    def versions(self) -> dict[str, str]: ...

    @abstractmethod
    def new_event(self) -> Handle: ...

    @abstractmethod
    def launch(self, function: Handle, launch: Launch, stream: int, parameters: Any) -> None: ...


def mapped_library(stem: str) -> str | None:
    """The copy that this process has loaded already. A second copy would not know the first one's memory."""
    paths = (line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines())
    return next((path for path in paths if Path(path).name.startswith(f"{stem}.so")), None)
