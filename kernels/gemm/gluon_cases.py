"""The cases of the Gluon GEMMs: every kernel at its published shape, and the last of each line over a sweep of K."""

from collections.abc import Sequence
from typing import Any

from flopwatch import Case, lazy

from .mxfp4 import mxfp4_case
from .problem import Shape, gemm_case

HALF_PRECISION = ("fp16", "bf16")
# By dtype. Each is the same number of bytes.
PUBLISHED_K = {"fp16": 8192, "bf16": 8192, "fp8": 16384, "bf8": 16384, "mxfp4": 32768}
GFX942_SHAPE = Shape(4096, 4864, 4160)
A16W16_VERSIONS = (
    *("v0_naive", "v1_buffer_load", "v2_async_copy", "v3_lds", "v4_global_prefetch", "v5_local_prefetch"),
    *("v6_loop_unroll", "v7_sliceN", "v8_sliceMN", "v9_beyond_hotloop"),
)


def target_of(kernel: str) -> str:
    return "gfx942" if kernel.startswith("gfx942") else "gfx950"


def published_shape(kernel: str, dtype: str) -> Shape:
    return GFX942_SHAPE if target_of(kernel) == "gfx942" else Shape(4096, 4096, PUBLISHED_K[dtype])


def _cases(
    kernel: str, dtypes: Sequence[str], min_triton: str, sweep: bool = False, launcher: str | None = None
) -> list[Case]:
    """`kernel` is the path of its module."""
    launch = lazy(launcher or f".{kernel.replace('/', '.')}:matmul")
    cases = []
    for dtype in dtypes:
        published = published_shape(kernel, dtype)
        depths = [PUBLISHED_K[dtype] // 8, PUBLISHED_K[dtype] * 2] if sweep and dtype == dtypes[0] else []
        # Two tiles each way, and two trips of a loop that is unrolled by two, before its tail.
        small = Shape(512, 512, 6 * PUBLISHED_K[dtype] // 128)
        for shape in (published, *(published._replace(k=k) for k in depths)):
            fields: dict[str, Any] = {"small": small, "targets": (target_of(kernel),), "min_triton": min_triton}
            if dtype == "mxfp4":
                cases.append(mxfp4_case(kernel, shape, launch, **fields))
            else:
                cases.append(gemm_case(kernel, dtype, shape, launch, **fields))
    return cases


CASES = [
    *(
        case
        for version in A16W16_VERSIONS
        for case in _cases(f"intra_wave/a16w16/{version}", HALF_PRECISION, "3.6.0", version == A16W16_VERSIONS[-1])
    ),
    *_cases(
        "intra_wave/a16w16/v3_lds_swizzled", ["fp16"], "3.6.0", launcher=".intra_wave.a16w16.v3_lds:swizzled_matmul"
    ),
    *_cases("intra_wave/a8w8", ["bf8"], "3.6.0", sweep=True),
    *_cases("intra_wave/a4w4/v0_sliceN", ["mxfp4"], "3.6.0"),
    *_cases("intra_wave/a4w4/v1_sliceMN", ["mxfp4"], "3.6.0", sweep=True),
    # 3.7 compiles these too, but leaves out the barrier between two stages that a wait separates, so they race.
    *_cases("inter_wave/a16w16", HALF_PRECISION, "3.8.0", sweep=True),
    *_cases("inter_wave/a8w8", ["bf8"], "3.8.0", sweep=True),
    *_cases("inter_wave/a4w4/v0_sliceMN", ["mxfp4"], "3.8.0"),
    *_cases("inter_wave/a4w4/v1_combineBsc", ["mxfp4"], "3.8.0"),
    *_cases("inter_wave/a4w4/v2_mfma32x32x64", ["mxfp4"], "3.8.0", sweep=True),
    *_cases("four_wave_fp8", ["fp8"], "3.6.0"),
    *_cases("gfx942/intra_wave", HALF_PRECISION, "3.6.0", sweep=True),
    *_cases("gfx942/inter_wave", HALF_PRECISION, "3.7.0", sweep=True),
]
