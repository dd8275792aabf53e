"""The operands of a torch operator, as JSON values."""

import math
from collections.abc import Callable
from typing import Any

import msgspec
import torch

from .recipe import View

CONSTANT_TYPES = (torch.dtype, torch.layout, torch.memory_format)


def constant_name(value: Any) -> str:
    return str(value).removeprefix("torch.")


def constant_named(name: str) -> Any:
    """A dtype, layout or memory format, and nothing else that the name might reach in torch."""
    value = vars(torch).get(name)
    if not isinstance(value, CONSTANT_TYPES):
        raise ValueError(f"torch {torch.__version__} has no type {name!r}.")
    return value


def encode(value: Any, view_of: Callable[[torch.Tensor], View]) -> Any:
    if isinstance(value, torch.Tensor):
        return {"tensor": msgspec.to_builtins(view_of(value))}
    if isinstance(value, list | tuple):
        return [encode(item, view_of) for item in value]
    if isinstance(value, CONSTANT_TYPES):
        return {"constant": constant_name(value)}
    if isinstance(value, torch.device):
        return {"device": "gpu"}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if isinstance(value, complex):
        return {"complex": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    raise TypeError(f"an operand of type {type(value).__name__}")


def decode(value: Any, tensor_of: Callable[[View], torch.Tensor], device: torch.device) -> Any:
    match value:
        case list():
            return [decode(item, tensor_of, device) for item in value]
        case {"tensor": view}:
            return tensor_of(msgspec.convert(view, View))
        case {"constant": name}:
            return constant_named(name)
        case {"device": _}:
            return device
        case {"float": text}:
            return float(text)
        case {"complex": text}:
            return complex(text)
    return value
