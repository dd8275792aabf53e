"""HIP and CUDA behind one interface."""
