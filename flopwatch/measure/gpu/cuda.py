"""NVIDIA's driver API, as cuda.h of CUDA 12 and 13 declares it."""

import ctypes
from ctypes import POINTER, Structure, byref, c_char_p, c_int, c_uint, c_uint64, c_void_p
from enum import IntEnum
from typing import Any

from ...build.recipe import Launch, TensorMap
from ...core.files import KIB
from .driver import SHARED_CALLS, Driver, Handle, Signatures, mapped_library

CAPABILITY_ATTRIBUTES = (75, 76)
MAX_DYNAMIC_SHARED = 8
PREFER_SHARED = 1
# A kernel must opt in to more shared memory than this.
PLAIN_SHARED_BYTES = 48 * KIB
SPREAD_CLUSTERS = 1
TENSOR_MAP_BYTES = 128
L2_PROMOTION_128B = 2
# Up to this version, drivers set a bit that makes the copy engine read past small tensors. Triton clears it too.
LAST_OVERREADING_DRIVER = 13010
OVERREAD_BYTES = 128 * KIB
OVERREAD_BIT = 1 << 21


class LaunchOption(IntEnum):
    COOPERATIVE = 2
    CLUSTER_DIMENSION = 4
    CLUSTER_SCHEDULING = 5
    PROGRAMMATIC_SERIALIZATION = 6


class _Attribute(Structure):
    _fields_ = (("id", c_int), ("padding", c_int), ("value", c_uint * 16))


class _Config(Structure):
    _fields_ = (
        ("grid", c_uint * 3),
        ("block", c_uint * 3),
        ("shared_bytes", c_uint),
        ("stream", Handle),
        ("attributes", POINTER(_Attribute)),
        ("count", c_uint),
    )


_CALLS: Signatures = {
    **SHARED_CALLS,
    "GetErrorString": [c_int, POINTER(c_char_p)],
    "EventCreate": [POINTER(Handle), c_uint],
    "FuncSetAttribute": [Handle, c_int, c_int],
    "FuncSetCacheConfig": [Handle, c_int],
    "LaunchKernelEx": [POINTER(_Config), Handle, POINTER(c_void_p), c_void_p],
    "TensorMapEncodeTiled": [c_void_p, c_int, c_uint, *[c_void_p] * 5, *[c_int] * 4],
}


class Cuda(Driver):
    PREFIX = "cu"
    CALLS = _CALLS
    PROCESSOR_COUNT = 16

    def describe(self, code: int) -> str:
        text = c_char_p()
        self._calls["GetErrorString"](code, byref(text))
        return (text.value or b"unknown error").decode(errors="replace")

    def architecture(self) -> str:
        return "sm" + "".join(str(self.attribute(number)) for number in CAPABILITY_ATTRIBUTES)

    def versions(self) -> dict[str, str]:
        number = self.ask(c_int, "DriverGetVersion").value
        found = {"runtime": f"{number // 1000}.{number // 10 % 100}"}
        if path := mapped_library("libcublasLt"):
            number = ctypes.CDLL(path).cublasLtGetVersion()
            found["cublas"] = f"{number // 10000}.{number // 100 % 100}.{number % 100}"
        return found

    def new_event(self) -> Handle:
        return self.ask(Handle, "EventCreate", 0)

    def load(self, image: bytes, entry: str, shared_bytes: int) -> tuple[Handle, Handle]:
        module, function = super().load(image, entry, shared_bytes)
        if shared_bytes > PLAIN_SHARED_BYTES:
            self.call("FuncSetCacheConfig", function, PREFER_SHARED)
            self.call("FuncSetAttribute", function, MAX_DYNAMIC_SHARED, shared_bytes)
        return module, function

    def launch(self, function: Handle, launch: Launch, stream: int, parameters: Any) -> None:
        options: dict[LaunchOption, tuple[int, ...]] = {}
        if launch.cooperative:
            options[LaunchOption.COOPERATIVE] = (1,)
        if launch.dependent:
            options[LaunchOption.PROGRAMMATIC_SERIALIZATION] = (1,)
        if launch.cluster != (1, 1, 1):
            options[LaunchOption.CLUSTER_DIMENSION] = launch.cluster
            options[LaunchOption.CLUSTER_SCHEDULING] = (SPREAD_CLUSTERS,)
        attributes = (_Attribute * len(options))(*(_Attribute(name, 0, value) for name, value in options.items()))
        config = _Config(launch.grid, (launch.threads, 1, 1), launch.shared_bytes, stream, attributes, len(options))
        self.call("LaunchKernelEx", byref(config), function, parameters, None)

    def encode(self, layout: TensorMap, address: int) -> bytes:
        """The driver wants the fastest dimension first, and the strides of the others in bytes."""
        rank = len(layout.shape)
        strides = [stride * layout.element_bytes for stride in layout.strides]
        space = ctypes.create_string_buffer(2 * TENSOR_MAP_BYTES)
        words = (c_uint64 * (TENSOR_MAP_BYTES // 8)).from_buffer(space, -ctypes.addressof(space) % TENSOR_MAP_BYTES)
        self.call(
            "TensorMapEncodeTiled",
            *(words, layout.element_type, rank, address),
            (c_uint64 * rank)(*layout.shape[::-1]),
            (c_uint64 * rank)(*strides[-2::-1]),
            (c_uint * rank)(*layout.block[::-1]),
            (c_uint * rank)(*[1] * rank),
            *(0, layout.swizzle, L2_PROMOTION_128B, layout.fill),
        )
        extent = 1 + sum((size - 1) * stride for size, stride in zip(layout.shape, strides, strict=True))
        if extent < OVERREAD_BYTES and self.ask(c_int, "DriverGetVersion").value <= LAST_OVERREADING_DRIVER:
            words[1] &= ~OVERREAD_BIT
        return bytes(words)
