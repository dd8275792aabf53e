"""What a checkout of ROCm/gfx950-gluon-tutorials needs besides its cases, which are in flopwatch.kernels.tutorial."""
