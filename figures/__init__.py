"""The commands behind the figures in docs/evidence.md. Run one as `python -m figures.NAME`."""
