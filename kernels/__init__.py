"""The built-in suite."""

from .attention.portable import cases as portable_attention
from .gemm.portable import cases as portable_gemm

CASES = [
    *portable_gemm.CASES,
    *portable_attention.CASES,
]
