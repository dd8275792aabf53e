from flopwatch import lazy

from ..problem import Shape, attention_case

CASES = [
    attention_case(
        "portable/flash",
        "fp16",
        Shape(4, 16, 4096, head_dim, causal),
        lazy(".flash:attention", causal=causal),
        small=Shape(1, 2, 384, head_dim, causal),
    )
    for head_dim in (64, 128)
    for causal in (False, True)
]
