"""gfx950 GEMMs with four waves, one to a SIMD: each wave overlaps its own loads with its own MFMAs."""
