"""gfx950 GEMMs with eight waves, two to a SIMD: one wave multiplies while its partner moves data."""
