"""Records `torch.compile` and the code that Inductor generates, without importing torch's compiler for it."""

import sys
from typing import Any

from . import compiler, fakes, frames, generated, kernels, refresh
from .patching import patch


def install(driver: Any) -> None:
    """Patches each part of torch's compiler when it is imported, for the rest of this process."""
    patch("torch", lambda _: generated.install())
    compiler.install(driver)
    patch("torch._inductor.runtime.triton_heuristics", lambda module: kernels.install(module, driver))
    for first in ("torch._inductor.compile_fx", "torch._inductor.runtime.triton_heuristics"):
        patch(first, lambda _: refresh.refresh_defaults())
    patch("torch._dynamo", refresh.refresh_functions)
    patch("torch._dynamo", lambda dynamo: frames.install(dynamo, driver))
    if driver.tensors.device.type != "cuda":
        patch("torch._dynamo", lambda _: fakes.install())


def start_afresh() -> None:
    """A function that has seen other shapes would be compiled for any shape, and not as it was in its build."""
    if dynamo := sys.modules.get("torch._dynamo"):
        dynamo.reset()
