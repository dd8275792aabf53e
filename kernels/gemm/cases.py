"""The cases of the GEMMs that do more than multiply two large matrices."""

from collections.abc import Callable
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import torch
from torch.nn.functional import gelu

from flopwatch import Case, lazy

from . import mxfp4, problem
from .problem import Shape, gemm_case

FUSED, FUSED_SMALL = Shape(4096, 4096, 8192), Shape(512, 512, 640)
EXPERTS_SHAPE, EXPERTS_SMALL = Shape(16384, 4096, 4096), Shape(640, 256, 768)
# Each expert's share of the tokens: uneven, no whole number of tiles, and one of them none.
SHARES = (19, 7, 13, 0, 23, 11, 17, 10)


def _split_k(shape: Shape, pieces: int) -> Case:
    moved = 2 * (shape.m * shape.k + shape.n * shape.k + shape.m * shape.n)
    small = Shape(shape.m, 128, 768 * pieces)
    return gemm_case("split_k", "fp16", shape, lazy(".split_k:matmul", pieces=pieces), small=small, bytes_moved=moved)


def _fused_inputs(shape: Shape, device: torch.device) -> tuple[torch.Tensor, ...]:
    """Scaled so that the products fall where GELU bends, and the bias counts."""
    a, b = problem.inputs("fp16", shape, device)
    return a, b * shape.k**-0.5, torch.randn(shape.n, device=device).half()


def _ends(tokens: int) -> list[int]:
    """Multiples of 32, as the vendor's kernels need."""
    return [tokens * share // sum(SHARES) // 32 * 32 for share in accumulate(SHARES)]


def _expert_inputs(shape: Shape, device: torch.device) -> tuple[torch.Tensor, ...]:
    x, w = problem.inputs("bf16", shape._replace(n=len(SHARES) * shape.n), device)
    return x, w.T.unflatten(0, (len(SHARES), -1)), torch.tensor(_ends(shape.m), dtype=torch.int32, device=device)


def _expert_mxfp4_inputs(shape: Shape, device: torch.device) -> tuple[torch.Tensor, ...]:
    x, w, *_, x_scales, w_scales = mxfp4.inputs(shape._replace(n=len(SHARES) * shape.n), device)
    w, w_scales = (tensor.unflatten(0, (len(SHARES), -1)) for tensor in (w, w_scales))
    return x, w, x_scales, w_scales, torch.tensor(_ends(shape.m), dtype=torch.int32, device=device)


def _by_expert(tokens: int, multiply: Callable[[slice, int], torch.Tensor]) -> torch.Tensor:
    runs = enumerate(pairwise([0, *_ends(tokens)]))
    return torch.cat([multiply(slice(start, end), expert) for expert, (start, end) in runs if end > start])


def _expert_reference(x: torch.Tensor, w: torch.Tensor, _: Any) -> torch.Tensor:
    return _by_expert(len(x), lambda rows, expert: problem.reference(x[rows], w[expert].T))


def _expert_mxfp4(multiply: Callable[..., Any], x: Any, w: Any, x_scales: Any, w_scales: Any, _: Any) -> torch.Tensor:
    return _by_expert(len(x), lambda rows, e: multiply(x[rows], w[e], *[x_scales[rows], w_scales[e]] * 2))


def _expert_mxfp4_vendor(x: Any, w: Any, x_scales: Any, w_scales: Any, _: Any) -> torch.Tensor:
    def multiply(rows: slice, expert: int) -> torch.Tensor:
        # The next expert's scales serve as padding, so that no copy is timed.
        padded = x_scales[rows.start : rows.stop + (rows.start - rows.stop) % mxfp4.SCALE_ROWS]
        return mxfp4.vendor(x[rows], w[expert], *[padded, w_scales[expert]] * 2)

    return _by_expert(len(x), multiply)


CASES = [
    _split_k(Shape(16, 2048, 32768), pieces=8),
    _split_k(Shape(32, 4096, 14336), pieces=4),
    Case(
        name=f"gemm/epilogue/fp16/{FUSED}",
        inputs=partial(_fused_inputs, FUSED),
        small_inputs=partial(_fused_inputs, FUSED_SMALL),
        launch=lazy(".epilogue:matmul"),
        reference=lambda a, b, bias: gelu(problem.reference(a, b) + bias, approximate="tanh"),
        flops=FUSED.flops,
        # The epilogue of hipBLASLt or cuBLASLt.
        baselines={"torch": lambda a, b, bias: torch._addmm_activation(bias, a, b, use_gelu=True)},
    ),
    Case(
        name=f"gemm/moe/bf16/e{len(SHARES)}_{EXPERTS_SHAPE}",
        inputs=partial(_expert_inputs, EXPERTS_SHAPE),
        small_inputs=partial(_expert_inputs, EXPERTS_SMALL),
        launch=lazy(".moe:matmul"),
        reference=_expert_reference,
        flops=EXPERTS_SHAPE.flops,
        baselines={"torch": lambda x, w, ends: torch._grouped_mm(x, w.mT, ends)},
    ),
    Case(
        name=f"gemm/moe/mxfp4/e{len(SHARES)}_{EXPERTS_SHAPE}",
        inputs=partial(_expert_mxfp4_inputs, EXPERTS_SHAPE),
        small_inputs=partial(_expert_mxfp4_inputs, EXPERTS_SMALL),
        launch=lazy(".moe:mxfp4_matmul"),
        reference=partial(_expert_mxfp4, mxfp4.reference),
        flops=EXPERTS_SHAPE.flops,
        baselines={"torch": _expert_mxfp4_vendor},
        targets=["gfx950"],
    ),
]
