"""Kernels that read each row once and write it once, in plain Triton. Memory bandwidth bounds them."""
