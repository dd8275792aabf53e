"""The problem that every attention kernel solves: softmax(Q K^T / sqrt(D)) V, on contiguous (B, H, S, D) tensors."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from flopwatch import Case, Unsupported

DTYPES = {"fp16": torch.float16, "bf16": torch.bfloat16}
# The reference holds this many scores at a time (1 GiB), or one head's if they are more.
SCORES_AT_ONCE = 2**28


class Shape(NamedTuple):
    batch: int
    heads: int
    length: int
    head_dim: int
    causal: bool = False
    # How many query heads share one head of K and V.
    group: int = 1

    def __str__(self) -> str:
        grouped = f"_g{self.group}" if self.group > 1 else ""
        return f"b{self.batch}_h{self.heads}{grouped}_s{self.length}_d{self.head_dim}{'_causal' * self.causal}"

    @property
    def flops(self) -> int:
        """Two products over the pairs of query and key that are not masked."""
        pairs = self.length * (self.length + 1) // 2 if self.causal else self.length**2
        return 4 * self.batch * self.heads * pairs * self.head_dim


def exponent_scale(head_dim: int) -> float:
    """Turns a product of query and key into a power of two."""
    return math.log2(math.e) / math.sqrt(head_dim)


def inputs(dtype: str, shape: Shape, device: torch.device) -> tuple[torch.Tensor, ...]:
    """Normal values, with two keys in every 64 drawn towards one query each.

    Among normal values a row's maximum settles in its first tile, and a kernel that never rescaled would pass.
    At D = 128, the first key lifts its query's maximum by about 2^12, and the second by about 2^4.
    """
    q, k, v = (
        torch.randn(shape.batch, heads, shape.length, shape.head_dim, device=device)
        for heads in (shape.heads, shape.heads // shape.group, shape.heads // shape.group)
    )
    k[:, :, 5::64] += q[:, :: shape.group, 7::64]
    k[:, :, 9::64] += q[:, :: shape.group, 43::64] / 2
    return tuple(tensor.to(DTYPES[dtype]) for tensor in (q, k, v))


def reference_with_lse(
    q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool = False
) -> tuple[torch.Tensor, torch.Tensor]:
    """The output, and the natural logarithm of each row's sum of exponentials."""
    length, head_dim = q.shape[2:]
    k, v = (tensor.repeat_interleave(q.shape[1] // tensor.shape[1], dim=1) for tensor in (k, v))
    mask = torch.full((length, length), -torch.inf, device=q.device).triu(1) if causal else q.new_zeros(()).float()
    heads_at_once = max(1, SCORES_AT_ONCE // length**2)
    outputs, sums = [], []
    for queries, keys, values in zip(*(x.flatten(0, 1).split(heads_at_once) for x in (q, k, v)), strict=True):
        scores = torch.baddbmm(mask, queries.float(), keys.float().mT, alpha=head_dim**-0.5)
        outputs.append(scores.softmax(-1) @ values.float())
        sums.append(scores.logsumexp(-1))
    return torch.cat(outputs).view(q.shape), torch.cat(sums).view(q.shape[:3])


def reference(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool = False) -> torch.Tensor:
    return reference_with_lse(q, k, v, causal)[0]


def sdpa(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool, backend: SDPBackend) -> torch.Tensor:
    """Pinned to one fused backend, so that torch cannot fall back to a slow one unseen."""
    if backend == SDPBackend.CUDNN_ATTENTION and torch.version.hip:
        raise Unsupported("cuDNN needs an NVIDIA GPU.")
    with sdpa_kernel(backend):
        return torch.nn.functional.scaled_dot_product_attention(
            q, k, v, is_causal=causal, enable_gqa=q.shape[1] != k.shape[1]
        )


@cache
def flash_lse_is_base_2(device: torch.device) -> bool:
    """It is with AOTriton before 0.11. That is found by trying, since builds of torch 2.8 differ in it."""
    if not torch.version.hip:
        return False
    zeros = torch.zeros(1, 1, 64, 64, dtype=torch.float16, device=device)
    lse = torch.ops.aten._scaled_dot_product_flash_attention(zeros, zeros, zeros)[1]
    return math.isclose(lse.flatten()[0].item(), math.log2(64), rel_tol=0.01)


def flash_with_lse(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool) -> tuple[torch.Tensor, ...]:
    """The operator behind SDPA's flash backend, which alone hands back the log-sum-exp."""
    out, lse = torch.ops.aten._scaled_dot_product_flash_attention(q, k, v, is_causal=causal)[:2]
    return out, lse * math.log(2) if flash_lse_is_base_2(q.device) else lse


def attention_case(
    kernel: str, dtype: str, shape: Shape, launch: Callable[..., Any], *, small: Shape, lse: bool = False, **fields: Any
) -> Case:
    """The case `attention/<kernel>/<dtype>/<shape>` for `launch(q, k, v) -> o`, or with `lse`, `-> (o, lse)`."""
    baselines: dict[str, Callable[..., Any]] = (
        {"torch": flash_with_lse}
        if lse
        else {
            "torch": partial(sdpa, backend=SDPBackend.FLASH_ATTENTION),
            "cudnn": partial(sdpa, backend=SDPBackend.CUDNN_ATTENTION),
        }
    )
    return Case(
        name=f"attention/{kernel}/{dtype}/{shape}",
        inputs=partial(inputs, dtype, shape),
        small_inputs=partial(inputs, dtype, small),
        launch=launch,
        reference=partial(reference_with_lse if lse else reference, causal=shape.causal),
        flops=shape.flops,
        baselines={name: partial(baseline, causal=shape.causal) for name, baseline in baselines.items()},
        **fields,
    )
