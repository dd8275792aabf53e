"""Verdicts and their causes, from results alone."""
