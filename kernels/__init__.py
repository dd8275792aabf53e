"""The built-in suite."""

from .attention.fmha import cases as fmha
from .attention.portable import cases as portable_attention
from .gemm import gluon_cases as gluon_gemm
from .gemm.portable import cases as portable_gemm

CASES = [
    *portable_gemm.CASES,
    *portable_attention.CASES,
    *gluon_gemm.CASES,
    *fmha.CASES,
]
