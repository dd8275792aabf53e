"""Step 4: the results folder. Reading it needs neither torch nor Triton."""
