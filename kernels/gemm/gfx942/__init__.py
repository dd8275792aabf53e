"""FP16 and BF16 GEMMs for gfx942, where data reaches LDS through registers and one step of K fills all 64 KiB."""
