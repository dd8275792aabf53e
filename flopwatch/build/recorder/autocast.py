"""What autocast does on a GPU. It knows the GPU's tensors by their true device, and so leaves posing ones alone."""

import re
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

NARROWED = re.compile(
    r"linear|prelu|einsum|_*r?matmul_*|(add|b|baddb|addb)?mm|(add)?mv|addr|conv(_transpose)?\dd|linalg_(multi_|vec)dot"
)
WIDENED = re.compile(
    r"(log_)?softmax|softmin|softplus|(layer|group|re)?_?norm|normalize|(cum)?(sum|prod)|logsumexp|[cp]?dist"
    r"|exp|expm1|log(10|1p|2)?|pow|__r?pow__|rsqrt|reciprocal|__r(true)?div__|a(cos|sin)|(cos|sin)h|tan|erfinv"
    r"|cosine_similarity|cross_entropy|binary_cross_entropy_with_logits|kl_div|(?!ctc).*_loss"
)


def cast_for(name: str, args: Any, kwargs: dict[str, Any], device: torch.device) -> tuple[Any, dict[str, Any]]:
    """The arguments of the function of that name. One that is told its result's type or place is left alone."""
    if not torch.is_autocast_enabled("cuda") or any(kwargs.get(key) for key in ("dtype", "out_dtype")):
        return args, kwargs
    if kwargs.get("out") is not None or not (NARROWED.fullmatch(name) or WIDENED.fullmatch(name)):
        return args, kwargs
    dtype = torch.get_autocast_dtype("cuda") if NARROWED.fullmatch(name) else torch.float32

    def cast(tensor: torch.Tensor) -> torch.Tensor:
        is_eligible = tensor.device == device and tensor.is_floating_point() and tensor.dtype != torch.float64
        return tensor.to(dtype) if is_eligible else tensor

    return tree_map_only(torch.Tensor, cast, (args, kwargs))
