"""Convolution as an implicit GEMM, in plain Triton."""
