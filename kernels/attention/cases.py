"""The cases of grouped-query attention, of the backward pass, and of decoding."""

import math
from functools import partial

import torch
from torch.nn.attention import SDPBackend

from flopwatch import Case, lazy

from . import problem
from .problem import Shape, attention_case

DECODE, DECODE_SMALL = Shape(16, 32, 8192, 128, group=4), Shape(1, 8, 768, 128, group=4)


def _backward_inputs(shape: Shape, device: torch.device) -> tuple[torch.Tensor, ...]:
    q, k, v = problem.inputs("fp16", shape, device)
    out, lse = problem.reference_with_lse(q, k, v, shape.causal)
    return q, k, v, out.half(), lse, torch.randn(q.shape, device=device).half()


def backward_reference(*inputs: torch.Tensor, causal: bool) -> list[torch.Tensor]:
    """One head of K and V at a time. It starts from the forward pass's output as given, rounding and all."""
    heads, head_dim, found = inputs[1].shape[:2].numel(), inputs[0].shape[3], []
    for q, k, v, out, lse, d_out in zip(*(x.float().reshape(heads, -1, *x.shape[2:]) for x in inputs), strict=True):
        p = torch.exp(q @ k.mT * head_dim**-0.5 - lse[..., None])
        p = p.tril() if causal else p
        ds = p * (d_out @ v.mT - (out * d_out).sum(-1, keepdim=True)) * head_dim**-0.5
        found.append((ds @ k, (ds.mT @ q).sum(0), (p.mT @ d_out).sum(0)))
    return [torch.cat(parts).view(like.shape) for parts, like in zip(zip(*found, strict=True), inputs, strict=False)]


def _flash_backward(*inputs: torch.Tensor, causal: bool) -> tuple[torch.Tensor, ...]:
    """The operator behind the gradient of SDPA's flash backend. Without dropout, it reads no random state."""
    (q, k, v, out, lse, d_out), length = inputs, inputs[0].shape[2]
    lse = lse / math.log(2) if problem.flash_lse_is_base_2(q.device) else lse
    seed, offset = (torch.empty(size, dtype=torch.uint64, device=q.device) for size in ((2,), ()))
    backward = torch.ops.aten._scaled_dot_product_flash_attention_backward
    return backward(d_out, q, k, v, out, lse, None, None, length, length, 0.0, causal, seed, offset)


def _backward(shape: Shape) -> Case:
    return Case(
        name=f"attention/backward/fp16/{shape}",
        inputs=partial(_backward_inputs, shape),
        small_inputs=partial(_backward_inputs, shape._replace(batch=1, heads=2 * shape.group, length=256)),
        launch=lazy(".backward:gradients", causal=shape.causal),
        reference=partial(backward_reference, causal=shape.causal),
        # Five products to the forward pass's two. Making the scores twice is this kernel's own affair.
        flops=2.5 * shape.flops,
        baselines={"torch": partial(_flash_backward, causal=shape.causal)},
    )


def _decode_inputs(shape: Shape, device: torch.device) -> tuple[torch.Tensor, ...]:
    cache = (shape.batch, shape.heads // shape.group, shape.length, shape.head_dim)
    q, k, v = (
        torch.randn(size, device=device) for size in ((shape.batch, shape.heads, 1, shape.head_dim), cache, cache)
    )
    # Sharper scores, so that the pieces of the cache differ in weight.
    return (3 * q).half(), k.half(), v.half()


def _decode_reference(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    scores = q.float().view(*k.shape[:2], -1, k.shape[3]) @ k.float().mT * k.shape[3] ** -0.5
    return (scores.softmax(-1) @ v.float()).view(q.shape)


CASES = [
    *(
        attention_case(
            "gqa",
            "fp16",
            Shape(2, 32, 4096, 128, causal, group=4),
            lazy(".gqa:attention", causal=causal),
            small=Shape(1, 8, 256, 128, causal, group=4),
        )
        for causal in (False, True)
    ),
    *(_backward(Shape(2, 32, 2048, 128, causal, group)) for group in (1, 4) for causal in (False, True)),
    Case(
        name=f"attention/decode/fp16/{DECODE}",
        inputs=partial(_decode_inputs, DECODE),
        small_inputs=partial(_decode_inputs, DECODE_SMALL),
        launch=lazy(".decode:attention"),
        reference=_decode_reference,
        flops=DECODE.flops // DECODE.length,
        bytes_moved=4 * DECODE.batch * DECODE.heads * DECODE.head_dim * (DECODE.length // DECODE.group + 1),
        baselines={
            "torch": partial(problem.sdpa, causal=False, backend=SDPBackend.FLASH_ATTENTION),
            "cudnn": partial(problem.sdpa, causal=False, backend=SDPBackend.CUDNN_ATTENTION),
        },
    ),
]
