"""Attention in Gluon for gfx950, after the designs of AMD's ROCm/gfx950-gluon-tutorials."""
