"""The asv suites. `figures` holds commands that reproduce the figures in the docs."""
