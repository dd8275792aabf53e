"""A suite of one GEMM, and the same with 2% more steps of K."""

from flopwatch import lazy
from flopwatch.kernels.gemm.problem import Shape, gemm_case

LAUNCH = lazy("flopwatch.kernels.gemm.portable.tiled:v3_grouped")
CASES = [gemm_case("figure", "fp16", Shape(4096, 4096, k), LAUNCH) for k in (6400, 6528)]
