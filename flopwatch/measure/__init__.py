"""Step 3: time all sides of a case together, on one GPU."""
