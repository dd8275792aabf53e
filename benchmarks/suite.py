"""A class for every kernel of the suite. Each builds, checks and times its cases as `flopwatch run` does."""

from flopwatch.asv import benchmark_classes

globals().update(benchmark_classes())
