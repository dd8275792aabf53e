"""The built-in suite."""

from .attention import cases as attention
from .attention.fmha import cases as fmha
from .attention.portable import cases as portable_attention
from .conv2d import cases as conv2d
from .gemm import cases as gemm
from .gemm import gluon_cases as gluon_gemm
from .gemm.portable import cases as portable_gemm
from .rows import cases as rows

CASES = [
    case
    for module in (portable_gemm, portable_attention, gluon_gemm, fmha, gemm, attention, conv2d, rows)
    for case in module.CASES
]
