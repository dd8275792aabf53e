"""Which GPU a portable launcher is choosing tiles for."""

from collections.abc import Callable, Sequence
from typing import Any

import triton


def architecture() -> str:
    """The name of Triton's current target, such as gfx950 or sm90."""
    target = triton.runtime.driver.active.get_current_target()
    return f"sm{target.arch}" if target.backend == "cuda" else target.arch


def tuned(
    names: str, *, sm90: Sequence[tuple[int, ...]], amd: Sequence[tuple[int, ...]], pre_hook: Any = None
) -> Callable[..., Any]:
    """Autotunes a kernel over its vendor's rows: the named constants, then warps and stages.

    Without a GPU, the first row stands.
    """

    def config(row: tuple[int, ...]) -> Any:
        *constants, warps, stages = row
        return triton.Config(
            dict(zip(names.split(), constants, strict=True)), num_warps=warps, num_stages=stages, pre_hook=pre_hook
        )

    return triton.autotune(list(map(config, sm90 if architecture() == "sm90" else amd)), key=[])
