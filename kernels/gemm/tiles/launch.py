"""The host side of every Gluon GEMM: check the shapes, allocate C, start a program for each tile."""

from dataclasses import dataclass
from typing import Any

import torch

from ...schedule_hint import hint_option
from .compat import NO_AGPRS
from .layouts import TILE

HALF_PRECISION = (torch.float16, torch.bfloat16)
# Buffer instructions take 32-bit offsets.
MAX_BYTES = 2**31 - 1
VALUES_PER_SCALE = 32


@dataclass(frozen=True)
class Matmul:
    """`matmul(a, b)`, where a is a contiguous (M, K) and b the transposed view of a contiguous (N, K)."""

    kernel: Any
    k_multiple: int
    min_k: int
    dtypes: tuple[torch.dtype, ...] = HALF_PRECISION
    # By default, the inputs' type.
    result: torch.dtype | None = None
    waves: int = 4

    def __call__(self, a: torch.Tensor, b: torch.Tensor, **constants: Any) -> torch.Tensor:
        self._check_operands(a, b, b_is_transposed=True)
        return self._launch(a, b.T, (), a.shape[1], constants)

    def _check_operands(self, a: torch.Tensor, b: torch.Tensor, b_is_transposed: bool) -> None:
        if a.dtype != b.dtype or a.dtype not in self.dtypes:
            allowed = " or both ".join(map(str, self.dtypes))
            raise ValueError(f"a and b must be both {allowed}, not {a.dtype} and {b.dtype}.")
        k_axis = 0 if b_is_transposed else 1
        if a.ndim != 2 or b.ndim != 2 or a.shape[1] != b.shape[k_axis]:
            raise ValueError(f"a and b must be matrices with the same K, not {tuple(a.shape)} and {tuple(b.shape)}.")
        if not (a.is_contiguous() and b.movedim(k_axis, 1).is_contiguous()):
            raise ValueError(f"a and b must be dense and run along K, but have strides {a.stride()} and {b.stride()}.")

    def _launch(
        self, a: torch.Tensor, b: torch.Tensor, scales: tuple[torch.Tensor, ...], k: int, constants: dict[str, Any]
    ) -> torch.Tensor:
        m, n, tile = a.shape[0], b.shape[0], TILE.value
        if m % tile or n % tile:
            raise ValueError(f"M and N must be multiples of {tile}, not {m} and {n}.")
        if k % self.k_multiple or k < self.min_k:
            raise ValueError(f"K must be a multiple of {self.k_multiple} and at least {self.min_k}, not {k}.")
        result = self.result or a.dtype
        if max(a.nbytes, b.nbytes, m * n * result.itemsize) > MAX_BYTES:
            raise ValueError(f"Each matrix must be smaller than 2 GiB, and {m}x{n}x{k} is too large. Split it.")

        c = torch.empty((m, n), dtype=result, device=a.device)
        # Two waves on a SIMD have 256 registers each, and need all of them as VGPRs.
        options = (NO_AGPRS if self.waves == 8 else {}) | hint_option()
        grid = (m // tile * (n // tile),)
        self.kernel[grid](a, b, *scales, c, m, n, a.shape[1], num_warps=self.waves, **options, **constants)
        return c


@dataclass(frozen=True)
class ScaledMatmul(Matmul):
    """`matmul(a, b, a_scales, b_scales)` in MXFP4. The kernel's K counts bytes.

    a is (M, K/2) and b is (N, K/2), two values a byte. Their scales are (M, K/32) and (N, K/32), column-major.
    """

    k_multiple: int = 512
    min_k: int = 1024
    dtypes: tuple[torch.dtype, ...] = (torch.uint8,)
    result: torch.dtype | None = torch.bfloat16

    def __call__(  # type: ignore[override]
        self, a: torch.Tensor, b: torch.Tensor, a_scales: torch.Tensor, b_scales: torch.Tensor
    ) -> torch.Tensor:
        self._check_operands(a, b, b_is_transposed=False)
        k = 2 * a.shape[1]
        for name, values, scales in (("a_scales", a, a_scales), ("b_scales", b, b_scales)):
            shape = (values.shape[0], k // VALUES_PER_SCALE)
            if scales.dtype != torch.uint8 or scales.shape != shape or not scales.T.is_contiguous():
                given = f"{scales.dtype} {tuple(scales.shape)} with strides {scales.stride()}"
                raise ValueError(f"{name} must be a column-major torch.uint8 {shape}, not {given}.")
        return self._launch(a, b, (a_scales, b_scales), k, {})
