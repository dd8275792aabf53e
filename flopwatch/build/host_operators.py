"""Operators of torch that the host lacks, or rounds worse than a GPU does, done there in a wider type."""

import re
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from ..suites.tensors import tensors_in

PRODUCTS = ("mm", "bmm", "addmm", "baddbmm")
# A GPU keeps their sums in FP32, whereas the host may keep them in the type of the tensors.
SUMMING = re.compile(
    r"(add|badd)?b?m[mv]|dot|convolution.*|native_(layer|group)_norm.*|_(log_)?softmax.*|nll_loss.*|cumsum"
    r"|embedding_dense_backward"
)
NARROW = (torch.float16, torch.bfloat16)


def apply_on_host(operator: Any, *args: Any, **kwargs: Any) -> Any:
    name, _, overload = operator.__name__.partition(".")
    if name in PRODUCTS and overload.startswith("dtype"):
        *tensors, dtype = args
        return _widened(name, tensors, kwargs, dtype, torch.float32)
    if name == "histc" and not args[0].is_floating_point():
        return _widened(name, args, kwargs, args[0].dtype, torch.float64)
    if SUMMING.fullmatch(name) and not (operator._schema.is_mutable or kwargs.get("dtype")):
        return _summed_in_fp32(operator, args, kwargs)
    return operator(*args, **kwargs)


def _summed_in_fp32(operator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Results after the first are statistics, which a GPU keeps in FP32, or gradients, which autograd rounds."""
    types = [each.dtype for each in tensors_in(args) if each.is_floating_point()]
    if not types or types[0] not in NARROW:
        return operator(*args, **kwargs)
    wide = tree_map_only(torch.Tensor, lambda each: each.float() if each.dtype in NARROW else each, args)
    # A softmax's backward pass is also told the type of its result.
    result = operator(*(torch.float32 if each is types[0] else each for each in wide), **kwargs)
    if isinstance(result, torch.Tensor):
        return result.to(types[0])
    return (None if result[0] is None else result[0].to(types[0]), *result[1:])


def _widened(name: str, args: Any, kwargs: dict[str, Any], dtype: torch.dtype, wide: torch.dtype) -> torch.Tensor:
    out = kwargs.pop("out", None)
    result = getattr(torch, name)(*(arg.to(wide) if isinstance(arg, torch.Tensor) else arg for arg in args), **kwargs)
    return result.to(dtype) if out is None else out.copy_(result)
