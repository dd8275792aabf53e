"""The GPU of this process: it loads kernels, and times work on torch's stream."""

import ctypes
import functools
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from ...build.recipe import Launch
from ...build.replay import Kernel, Value
from ...core import cache
from ...targets import TARGETS, Target
from .cuda import Cuda
from .driver import Driver, DriverError, Handle, mapped_library
from .hip import Hip
from .presence import HIP_LIBRARY, ROCM_TORCH, NoGpu
from .work_queue import Work, WorkQueue

# A library that exports this runs kernels on the host's memory.
STAND_IN_SYMBOL = "flopwatch_stand_in"


class Gpu:
    def __init__(self) -> None:
        try:
            self.driver = _find_driver()
            self.driver.call("Init", 0)
            architecture = self.driver.architecture()
        except DriverError as error:
            raise NoGpu(f"No usable GPU was found: {error}. `flopwatch doctor` checks the driver.") from None
        self.name = self.driver.card()
        self.address = self.driver.text("DeviceGetPCIBusId")
        if architecture not in TARGETS:
            raise NoGpu(f"The GPU here ({self.name}) is {architecture}, and flopwatch knows {', '.join(TARGETS)}.")
        self.stand_in = hasattr(self.driver.library, STAND_IN_SYMBOL)
        self.device = torch.device("cpu") if self.stand_in else _start_torch()
        self.stream = 0 if self.stand_in else torch.cuda.current_stream().cuda_stream
        self.target = self._as_target(TARGETS[architecture])
        self._events: list[Handle] = []
        self._modules: list[Handle] = []
        self._loaded: dict[object, Kernel] = {}
        self._graphs: list[object] = []
        self._graph_memory: object = None

    def software(self) -> dict[str, str]:
        cudnn = None if self.stand_in or torch.version.hip else torch.backends.cudnn.version()
        return self.driver.versions() | ({"cudnn": str(cudnn)} if cudnn else {})

    def load(self, launch: Launch, image: bytes | None = None) -> Kernel:
        """Loads a copy of the binary at a new address. It stays until `release`."""
        image = image or cache.get_blob(launch.binary.image)
        module, function = self.driver.load(image, launch.binary.entry, launch.shared_bytes)
        self._modules.append(module)

        def kernel(values: list[Value]) -> None:
            packed = [self._bytes(value) for value in values]
            parameters = ctypes.cast((ctypes.c_char_p * len(packed))(*packed), ctypes.POINTER(ctypes.c_void_p))
            self.driver.launch(function, launch, self.stream, parameters)

        return kernel

    def load_once(self, path: Path, launch: Launch) -> Kernel:
        key = (path, launch.binary.entry, launch.grid, launch.threads, launch.shared_bytes)
        if key not in self._loaded:
            self._loaded[key] = self.load(launch, path.read_bytes())
        return self._loaded[key]

    def capture(self, work: Work) -> Work:
        """The same work as a graph, free of Python's time between launches. Work that waits for the GPU stays as is."""
        if self.stand_in or _waits_for_gpu(work):
            return work
        # One pool for all graphs: every side then writes its output to the same memory.
        self._graph_memory = self._graph_memory or torch.cuda.graph_pool_handle()
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin(self._graph_memory, capture_error_mode="thread_local")
        work()
        graph.capture_end()
        graph.replay()  # The first replay also uploads the graph.
        self._graphs.append(graph)
        return graph.replay

    @property
    def has_captured(self) -> bool:
        """Since the last release."""
        return self._graph_memory is not None

    def queue(self) -> WorkQueue:
        return WorkQueue(self.driver, self.stream, self._events)

    def time(self, works: Sequence[Work]) -> list[float]:
        """The seconds of each work, back to back."""
        queue = self.queue()
        for work in works:
            queue.put(work)
        return queue.drain()

    def synchronize(self) -> None:
        self.driver.call("StreamSynchronize", self.stream)

    def release(self) -> None:
        """Unloads every kernel and graph."""
        self.synchronize()
        self._graphs, self._graph_memory, self._loaded = [], None, {}
        while self._modules:
            self.driver.call("ModuleUnload", self._modules.pop())
        if not self.stand_in:
            torch.cuda.empty_cache()

    def _bytes(self, value: Value) -> bytes:
        if isinstance(value, bytes):
            return value
        if isinstance(value, tuple):
            return self.driver.encode(value[0], value[1].data_ptr())
        return value.data_ptr().to_bytes(8, "little")

    def _as_target(self, usual: Target) -> Target:
        """The target as this card answers a launcher's questions."""
        target = replace(usual, card=self.name, processors=self.driver.attribute(self.driver.PROCESSOR_COUNT))
        if self.stand_in:
            return target
        properties = torch.cuda.get_device_properties(self.device)
        return replace(target, l2_bytes=properties.L2_cache_size, memory_bytes=properties.total_memory)


@functools.cache
def this_gpu() -> Gpu:
    return Gpu()


def _find_driver() -> Driver:
    if path := mapped_library("libamdhip64") or os.environ.get(HIP_LIBRARY):
        return Hip(path)
    if torch.version.cuda:
        return Cuda("libcuda.so.1")
    raise NoGpu(f"There is a GPU here, but torch {torch.__version__} is a CPU build. {ROCM_TORCH}")


def _start_torch() -> torch.device:
    if not torch.cuda.is_available():
        raise NoGpu(f"torch {torch.__version__} cannot use the GPU here. {ROCM_TORCH}")
    if torch.version.hip:
        torch.backends.cuda.preferred_blas_library("cublaslt")  # hipBLASLt
    # The default stream cannot be captured.
    torch.cuda.set_stream(torch.cuda.Stream())
    return torch.zeros(1, device="cuda").device


def _waits_for_gpu(work: Work) -> bool:
    """Found out beforehand, since a capture that fails leaves torch unusable."""
    work()  # A library may wait once, as it starts.
    torch.cuda.set_sync_debug_mode("error")
    try:
        work()
    except RuntimeError as error:
        if "synchroniz" not in str(error):
            raise
        return True
    finally:
        torch.cuda.set_sync_debug_mode("default")
    return False
