from flopwatch import lazy

from ..problem import Shape, gemm_case

RUNGS = {
    "v0_naive": lazy(".tiled:v0_naive"),
    "v1_large_tiles": lazy(".tiled:v1_large_tiles"),
    "v2_pipelined": lazy(".tiled:v2_pipelined"),
    "v3_grouped": lazy(".tiled:v3_grouped"),
    "v4_tuned": lazy(".persistent:v4_tuned"),
}
FULL = Shape(4096, 4096, 8192)
# About 10 microseconds on an H100: shorter than a launch from Python.
BRIEF = Shape(1024, 1024, 512)
# Two of the largest tiles each way, and more steps than any pipeline has stages.
SMALL = Shape(512, 512, 640)
# The same for the naive rung's tiles.
SMALL_NAIVE = Shape(128, 192, 256)

CASES = [
    *(
        gemm_case(f"portable/{rung}", dtype, FULL, launch, small=SMALL_NAIVE if rung == "v0_naive" else SMALL)
        for rung, launch in RUNGS.items()
        for dtype in ("fp16", "bf16", "fp8")
    ),
    gemm_case("portable/v3_grouped", "fp16", BRIEF, RUNGS["v3_grouped"], small=SMALL),
]
