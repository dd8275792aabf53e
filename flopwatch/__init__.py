"""Continuous benchmarking for Triton and Gluon GPU kernels."""

from .case import Case, Unsupported, lazy

__all__ = ["Case", "Unsupported", "lazy"]
__version__ = "0.1.0"
