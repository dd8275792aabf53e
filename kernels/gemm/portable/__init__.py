"""A ladder of GEMMs in plain Triton, for every target."""
