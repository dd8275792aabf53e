"""The built-in suite."""

from .attention.fmha import cases as fmha
from .attention.portable import cases as portable_attention
from .gemm.portable import cases as portable_gemm

CASES = [
    *portable_gemm.CASES,
    *portable_attention.CASES,
    *fmha.CASES,
]
