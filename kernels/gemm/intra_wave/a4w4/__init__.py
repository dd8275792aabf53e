"""MXFP4, and two ways to bring its scales to the matrix cores."""
