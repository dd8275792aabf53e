"""FP16 and BF16 in ten versions, each of which adds one idea to the last."""
