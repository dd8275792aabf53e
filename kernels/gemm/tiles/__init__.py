"""What the Gluon GEMMs share: layouts, the ways from memory to the matrix cores and back, and the launcher.

The kernels follow the designs of AMD's tutorial, https://github.com/ROCm/gfx950-gluon-tutorials.
Each program computes one 256x256 tile of C. Both operands are held as rows that run along K, so B is (N, K).
"""
