"""The problem that every 16-bit and 8-bit GEMM solves: C = A x B, with both operands contiguous along K."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import torch

from flopwatch import Case, baselines

DTYPES = {"fp16": torch.float16, "bf16": torch.bfloat16, "fp8": torch.float8_e4m3fn, "bf8": torch.float8_e5m2}
# gfx942 predates the OCP formats. Its own have another bias and no negative zero.
GFX942_DTYPES = DTYPES | {"fp8": torch.float8_e4m3fnuz, "bf8": torch.float8_e5m2fnuz}


class Shape(NamedTuple):
    m: int
    n: int
    k: int

    def __str__(self) -> str:
        return f"{self.m}x{self.n}x{self.k}"

    @property
    def flops(self) -> int:
        return 2 * self.m * self.n * self.k


def input_dtype(word: str, device: torch.device) -> torch.dtype:
    on_gfx942 = torch.version.hip and torch.cuda.get_device_properties(device).gcnArchName.startswith("gfx942")
    return (GFX942_DTYPES if on_gfx942 else DTYPES)[word]


def output_dtype(a: torch.Tensor) -> torch.dtype:
    return torch.float16 if a.element_size() == 1 else a.dtype


def empty_output(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return torch.empty(a.shape[0], b.shape[1], dtype=output_dtype(a), device=a.device)


def inputs(dtype: str, shape: Shape, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """A is (M, K). B is (K, N), the transposed view of a contiguous (N, K)."""
    a, b_t = (torch.randn(rows, shape.k, device=device).to(input_dtype(dtype, device)) for rows in (shape.m, shape.n))
    return a, b_t.T


def reference(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return a.float() @ b.float()


@cache
def _unit_scale(device: torch.device) -> torch.Tensor:
    """Kept, so that making it is no part of the baseline's time."""
    return torch.ones((), device=device)


def vendor(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """hipBLASLt or cuBLAS."""
    if a.element_size() > 1:
        return torch.matmul(a, b)
    one = _unit_scale(a.device)
    # On sm90, tl.dot leaves 8-bit sums in the tensor core's short accumulator; AMD's is always fp32.
    return torch._scaled_mm(a, b, one, one, out_dtype=output_dtype(a), use_fast_accum=not torch.version.hip)


def _aiter(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return baselines.installed("aiter.tuned_gemm").tgemm.mm(a, b.T)


RIVALS = {"rocblas": baselines.with_blas("rocblas", vendor), "ck": baselines.with_blas("ck", vendor), "aiter": _aiter}
# Only the best kernel of each line meets all rivals, since each takes a share of the GPU's time.
FASTEST_KERNELS = ("portable/v4_tuned", "intra_wave/a16w16/v9_beyond_hotloop", "inter_wave/a16w16", "gfx942/inter_wave")


def gemm_case(
    kernel: str, dtype: str, shape: Shape, launch: Callable[..., Any], *, small: Shape | None = None, **fields: Any
) -> Case:
    """The case `gemm/<kernel>/<dtype>/<shape>` for `launch(a, b) -> c`. `fields` are further fields of Case."""
    return Case(
        name=f"gemm/{kernel}/{dtype}/{shape}",
        inputs=partial(inputs, dtype, shape),
        small_inputs=partial(inputs, dtype, small) if small else None,
        launch=launch,
        reference=reference,
        flops=shape.flops,
        baselines={"torch": vendor} | (RIVALS if kernel in FASTEST_KERNELS and "16" in dtype else {}),
        **fields,
    )
