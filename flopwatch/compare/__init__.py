"""Verdicts and their causes; the gate and bisection that act on them."""
