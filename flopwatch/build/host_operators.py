"""Operators of torch that only a GPU has, done on the host in a wider type."""

from typing import Any

import torch

PRODUCTS = ("mm", "bmm", "addmm", "baddbmm")


def apply_on_host(operator: Any, *args: Any, **kwargs: Any) -> Any:
    name, _, overload = operator.__name__.partition(".")
    if name in PRODUCTS and overload.startswith("dtype"):
        *tensors, dtype = args
        return _widened(name, tensors, kwargs, dtype, torch.float32)
    if name == "histc" and not args[0].is_floating_point():
        return _widened(name, args, kwargs, args[0].dtype, torch.float64)
    return operator(*args, **kwargs)


def _widened(name: str, args: Any, kwargs: dict[str, Any], dtype: torch.dtype, wide: torch.dtype) -> torch.Tensor:
    out = kwargs.pop("out", None)
    result = getattr(torch, name)(*(arg.to(wide) if isinstance(arg, torch.Tensor) else arg for arg in args), **kwargs)
    return result.to(dtype) if out is None else out.copy_(result)
