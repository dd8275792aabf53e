"""Step 1: compile a case for a GPU that need not be there, and keep how to launch it."""
