"""Step 2: hold a case's output against its reference, before any time counts."""
