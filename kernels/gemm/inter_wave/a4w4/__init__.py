"""MXFP4 in ping-pong, where the scales decide whether 256 registers are enough."""
