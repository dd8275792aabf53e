"""Which GPU a portable launcher is choosing tiles for."""

import triton


def architecture() -> str:
    """The name of Triton's current target, such as gfx950 or sm90."""
    target = triton.runtime.driver.active.get_current_target()
    return f"sm{target.arch}" if target.backend == "cuda" else target.arch
