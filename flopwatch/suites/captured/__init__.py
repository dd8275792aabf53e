"""Benchmark scripts and pytest files as suites. Their cases are found by running them, as they are."""
