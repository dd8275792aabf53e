"""The commands behind the figures in docs/figures.md. Run one as `python -m figures.NAME`."""
