"""Finding a suite, choosing among its cases, and loading them."""
