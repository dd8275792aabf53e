"""Lets plain asv measure flopwatch's cases across Tritons. docs/asv.md shows how."""

from .benchmarks import benchmark_classes

__all__ = ["benchmark_classes"]
