"""Turns the Python arguments of a launch into the kernel's parameters, as Triton's own launchers do."""

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch

from ..recipe import Argument, Scalar, Scratch, TensorMap, View
from .addresses import Addresses
from .refusal import Unrecordable

NULL = Scalar(bytes(8))
FLOATS: dict[str, Any] = {"fp16": np.float16, "fp32": np.float32, "f32": np.float32, "fp64": np.float64}
# The copy engine numbers three element types differently on the device and in the driver's API.
HOST_ELEMENT_TYPES = {8: 10, 9: 8, 10: 9}
TF32_ELEMENT_TYPE = 11


def kernel_arguments(
    signature: Sequence[Any],
    values: Sequence[Any],
    metadata: Any,
    workgroups: int,
    view: Callable[[Any], View],
    addresses: Addresses,
) -> tuple[Argument, ...]:
    layouts = iter(getattr(metadata, "tensordesc_meta", None) or ())

    def expand(kind: Any, value: Any) -> Iterator[Argument]:
        if isinstance(kind, tuple):
            for pair in zip(kind, value, strict=True):
                yield from expand(*pair)
        elif kind.startswith("tensordesc"):
            yield from _descriptor(value, next(layouts, None), view)
        elif kind in ("i64", "u64") and (target := addresses.at(int(value))) is not None:
            yield view(target)
        elif kind.startswith("*"):
            yield NULL if value is None else view(_tensor(value))
        elif kind != "constexpr":
            yield _scalar(kind, value)

    arguments = list(expand(tuple(signature), values))
    return (*arguments, *(Scratch(size * workgroups) if size else NULL for size in scratch_sizes(metadata)))


def scratch_sizes(metadata: Any) -> list[int]:
    """Every release passes a pointer to global scratch memory; from 3.5 on, one to the profiler's as well."""
    names = ["global_scratch_size", *filter(metadata._fields.__contains__, ["profile_scratch_size"])]
    return [getattr(metadata, name, 0) or 0 for name in names]


def _tensor(value: Any) -> torch.Tensor:
    if not isinstance(value, torch.Tensor):
        value = getattr(value, "base", value)  # What triton.reinterpret returns.
    if not isinstance(value, torch.Tensor):
        raise Unrecordable(f"it passes a {type(value).__name__} as a pointer")
    return value


def _scalar(kind: str, value: Any) -> Scalar:
    if kind == "bf16":
        return Scalar(struct.pack("<f", value)[2:])
    if kind in FLOATS:
        with np.errstate(over="ignore"):
            return Scalar(FLOATS[kind](value).tobytes())
    if kind[0] in "iu" and kind[1:].isdecimal():
        size = math.ceil(int(kind[1:]) / 8)
        return Scalar((int(value) % (1 << 8 * size)).to_bytes(size, "little"))
    raise Unrecordable(f"it passes an argument of type {kind}")


def _descriptor(descriptor: Any, layout: dict[str, Any] | None, view: Callable[[Any], View]) -> Iterator[Argument]:
    base, shape, strides = view(_tensor(descriptor.base)), tuple(descriptor.shape), tuple(descriptor.strides)
    # Each release passes the flags that its descriptors have.
    flags = {name: getattr(descriptor, name) for name in ("padding", "round_f32_to_tf32") if hasattr(descriptor, name)}
    if layout is None:
        yield base
        yield from (_scalar("i64", number) for number in shape + strides)
        yield from (_scalar("i1", flag in ("nan", True)) for flag in flags.values())
    elif layout.get("is_im2col") or layout["fp4_padded"]:
        raise Unrecordable("it passes an im2col or padded tensor descriptor")
    else:
        element_type = HOST_ELEMENT_TYPES.get(layout["elem_type"], layout["elem_type"])
        yield TensorMap(
            base,
            TF32_ELEMENT_TYPE if flags.get("round_f32_to_tf32") else element_type,
            layout["elem_size"],
            tuple(map(int, shape)),
            tuple(map(int, strides)),
            tuple(layout["block_size"]),
            layout["swizzle"],
            fill=int(flags.get("padding") == "nan"),
        )
    yield from (_scalar("i32", size) for size in shape)
    yield from (_scalar("i64", stride) for stride in strides)
