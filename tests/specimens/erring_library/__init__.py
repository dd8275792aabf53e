"""A library that a suite calls."""
