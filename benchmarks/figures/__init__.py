"""Commands that reproduce the figures in the docs: `python -m benchmarks.figures.NAME`."""
