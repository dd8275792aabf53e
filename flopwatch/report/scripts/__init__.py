"""Scripts that reproduce a wrong or failed case with Triton and torch alone. Only workers import what needs torch."""
