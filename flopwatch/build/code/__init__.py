"""Reading machine code. Needs neither torch nor Triton."""
