from flopwatch import lazy

from ..problem import Shape, attention_case

VERSIONS = {"fmha_v3": lazy(".v3:attention"), "fmha_v4": lazy(".v4:attention")}
PUBLISHED = Shape(32, 8, 8192, 128)
PROBLEMS = [
    ("bf16", PUBLISHED),
    ("fp16", PUBLISHED),
    *(("bf16", PUBLISHED._replace(length=length)) for length in (1024, 4096)),
]
# Two tiles of queries, and two trips of the loop before the same tail of four key tiles.
SMALL = Shape(2, 2, 512, 128)

CASES = [
    attention_case(version, dtype, shape, launch, small=SMALL, lse=True, targets=("gfx950",), min_triton="3.8.0")
    for version, launch in VERSIONS.items()
    for dtype, shape in PROBLEMS
]
