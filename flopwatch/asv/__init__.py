"""All that knows asv: the plugin and benchmarks that let it measure cases, and its files, to write and to read."""

__all__ = ["benchmark_classes"]


def benchmark_classes() -> dict[str, type]:
    """Put these into the globals of a module in asv's `benchmark_dir`. docs/reference/asv.md shows how."""
    # Reading asv's files needs none of the pipeline.
    from .benchmarks import classes_of_plan

    return classes_of_plan()
