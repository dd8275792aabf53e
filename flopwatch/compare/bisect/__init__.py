"""Finds the Triton release or commit at which a case became slower, wrong or unbuildable."""
