"""torch's operators, by what rounding does to them. An operator that is not named here simply computes."""

import math
import re
from enum import Enum, auto
from functools import cache
from typing import Any

import torch


class Role(Enum):
    # Makes or moves values, and changes none.
    MOVES = auto()
    # Compares or converts values, which every kernel does alike.
    PICKS = auto()
    # Jumps at whole numbers.
    STEPS = auto()
    # Kernels often compute it by way of `1 + x`, so near zero its error is absolute.
    CANCELS = auto()
    # Needs each value to its last bit, so kernels widen them first.
    WIDENS = auto()
    POINTWISE = auto()
    SUMS = auto()
    MULTIPLIES = auto()
    ATTENDS = auto()
    COMPUTES = auto()


_ROLES = {
    Role.MOVES: (
        r"(new_)?(empty|zeros?|ones|full|fill|rand|normal|uniform|bernoulli).*|clone|copy|cat|stack|where|masked_fill"
        r"|index|index_(select|put|copy|fill)|gather|scatter|take|embedding|masked_(select|scatter)|tri[lu]|flip|roll"
        r"|repeat.*|.*_pad.*|.*_scatter|(slice|select)_backward|_unsafe_.*|_local_scalar_dense|lift_fresh.*|set|resize"
        r"|t|transpose|(un)?squeeze|as_strided|detach|neg|abs|relu|clamp.*|maximum|minimum|a(max|min)|is(nan|inf)"
    ),
    Role.PICKS: r"_to_copy|[gl][te]|eq|ne|sign|max|min|arg(max|min)|sort|topk|kthvalue|median|cumm(ax|in)|max_pool.*",
    Role.STEPS: r"floor|ceil|round|trunc",
    Role.CANCELS: (
        r"(tanh|sigmoid|silu|gelu|mish|softplus|[cs]?elu|log_sigmoid)(_forward|_backward)?"
        r"|erfc?|expm1|log1p|log[12]?0?|sinh?|cos|a(tan|sin)h|logit|logaddexp2?|_log_softmax"
    ),
    Role.WIDENS: r"_(safe_)?softmax",
    Role.SUMS: r"(nan|cum)?sum|mean|trace|(index|scatter)_(add|reduce)|embedding_dense_backward|avg_pool\dd",
    Role.MULTIPLIES: r"(add|b|baddb|addb)?mm|(add)?mv|v?dot|_addmm_activation|convolution|_(scaled_)?(grouped_)?mm.*",
    Role.ATTENDS: r".*attention.*|convolution_backward|_trilinear",
}
# These take fp32 wherever they take a narrower type.
_TAKES_FP32 = re.compile(r"((add|b|baddb|addb)?mm|(add)?mv|dot|convolution|(cum)?sum|mean)\.(default|dim|dim_IntList)")


def name_of(operator: Any) -> str:
    return str(operator.overloadpacket.__name__).removesuffix("_")


@cache
def role_of(operator: Any) -> Role:
    if operator.is_view:
        return Role.MOVES
    named = (role for role, pattern in _ROLES.items() if re.fullmatch(pattern, name_of(operator)))
    return next(named, Role.POINTWISE if torch.Tag.pointwise in operator.tags else Role.COMPUTES)


def takes_fp32(operator: Any) -> bool:
    return bool(_TAKES_FP32.fullmatch(operator.__name__))


def writes_first_argument(operator: Any) -> bool:
    return str(operator.overloadpacket.__name__).endswith("_")


def factor_places(operator: Any) -> tuple[int, int]:
    """Where among a product's arguments its two factors are."""
    return (1, 2) if "add" in name_of(operator) else (0, 1)


def terms_of(operator: Any, args: list[Any]) -> int:
    """How many terms each sum of this call has, at most."""
    if name_of(operator) == "convolution":
        return math.prod(args[1].shape[1:])
    if role_of(operator) is Role.MULTIPLIES:
        return int(args[factor_places(operator)[0]].shape[-1])
    largest = max((arg for arg in args if isinstance(arg, torch.Tensor)), key=torch.numel)
    if role_of(operator) is Role.ATTENDS:
        return max(largest.shape)
    along = _named(operator, args).get("dim")
    dims = [along] if isinstance(along, int) else along
    return math.prod(largest.shape[dim] for dim in dims) if dims and largest.dim() else largest.numel()


def with_indices_in_range(operator: Any, args: list[Any]) -> list[Any]:
    """An index made from perturbed floats may overshoot, which on a GPU would spoil the whole process."""

    def clamped(index: Any, size: int, least: int = 0) -> Any:
        return index.clamp(least, size - 1) if index is not None and index.dtype.itemsize > 1 and size else index

    named = _named(operator, args)
    if isinstance(indices := named.get("indices"), list):
        if any(index is not None and index.dim() > 1 and index.dtype.itemsize == 1 for index in indices):
            return args
        named["indices"] = [clamped(index, size, -size) for index, size in zip(indices, args[0].shape, strict=False)]
    elif name_of(operator) == "embedding":
        named["indices"] = clamped(indices, len(args[0]))
    elif isinstance(named.get("index"), torch.Tensor) and "dim" in named and args[0].dim():
        named["index"] = clamped(named["index"], args[0].shape[named["dim"]])
    return list(named.values())


def _named(operator: Any, args: list[Any]) -> dict[str, Any]:
    return {parameter.name: arg for parameter, arg in zip(operator._schema.arguments, args, strict=False)}
