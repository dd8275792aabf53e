"""Runs a launcher on meta tensors and writes down what it does. This runs in a worker, under the chosen Triton."""
