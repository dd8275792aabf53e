"""Cases for an unmodified checkout of ROCm/gfx950-gluon-tutorials. Its kernels are loaded by path, as they are."""

import importlib.util
import inspect
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from flopwatch import Case

from .attention.fmha.cases import PUBLISHED
from .attention.problem import attention_case
from .gemm.gluon_cases import HALF_PRECISION, published_shape, target_of
from .gemm.mxfp4 import mxfp4_case
from .gemm.problem import empty_output, gemm_case

# A configuration may set this to "mfma-schedule". Left alone, the tutorial would ask for that scheduler itself.
HINT_VARIABLE = "FLOPWATCH_SCHEDULE_HINT"
# These change a kernel as it is imported.
IMPORT_VARIABLES = ("GFX942_SWZ_VEC", "GFX942_SWZ_PER_PHASE", "GFX942_SWZ_MAX_PHASE", "FA_Q_DIRECT_LDS")


def cases(checkout: Path) -> list[Case]:
    """Named like the built-in cases, after `tutorial/`."""
    gemms, attention = checkout / "kernels/gemm", checkout / "kernels/attention"
    found = [case for path in sorted(gemms.rglob("matmul_kernel.py")) for case in _gemm_cases(gemms, path)]
    for path in sorted(attention.glob("fmha_v*.py")):
        # A kernel may bake its lengths and heads in, so only the batch is smaller.
        shape = PUBLISHED._replace(causal="causal" in path.stem)
        launch = partial(_attention, path, shape.causal)
        found.append(
            attention_case(path.stem, "bf16", shape, launch, small=shape._replace(batch=2), targets=["gfx950"])
        )
    return [replace(case, name=f"tutorial/{case.name}") for case in found]


def _gemm_cases(gemms: Path, path: Path) -> list[Case]:
    kernel = path.parent.relative_to(gemms).as_posix()
    launch, targets = partial(_matmul, path, gemms / "utils"), [target_of(kernel)]
    dtypes = ["mxfp4"] if "a4w4" in kernel else ["bf8"] if "a8w8" in kernel else HALF_PRECISION
    # K is often a constant of the code, so only M and N are smaller.
    shapes = {dtype: published_shape(kernel, dtype) for dtype in dtypes}
    return [
        (partial(mxfp4_case, kernel) if dtype == "mxfp4" else partial(gemm_case, kernel, dtype))(
            shape, launch, small=shape._replace(m=512, n=512), targets=targets
        )
        for dtype, shape in shapes.items()
    ]


def _matmul(path: Path, utilities: Path, a: torch.Tensor, b: torch.Tensor, *scales: torch.Tensor) -> torch.Tensor:
    module = _load(path, utilities)
    if hasattr(module, "matmul"):
        return module.matmul(a, b, *scales, **_hint(module.matmul))
    c = empty_output(a, b)
    module.matmul_kernel_only(a, b.T, c, **_hint(module.matmul_kernel_only))
    return c


def _attention(path: Path, causal: bool, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    module = _load(path, path.parent)
    metadata = importlib.import_module("common").MetaData(q.shape[-1] ** -0.5)
    metadata.layout, metadata.max_seqlens_q, metadata.max_seqlens_k, metadata.causal = (
        "bhsd",
        q.shape[2],
        k.shape[2],
        causal,
    )
    out = torch.empty_like(q)
    module.run_gluon_attention(q, k, v, out, metadata, **_hint(module.run_gluon_attention))
    return out


def _hint(function: Callable[..., Any]) -> dict[str, str]:
    """Signatures differ from pin to pin."""
    takes_hint = "schedule_hint" in inspect.signature(function).parameters
    return {"schedule_hint": os.environ.get(HINT_VARIABLE, "")} if takes_hint else {}


@cache
def _load(path: Path, utilities: Path) -> Any:
    """Nothing there is a package, and two different modules are named `common`."""
    for name in IMPORT_VARIABLES:
        os.environ.pop(name, None)
    sys.path[:0] = [str(path.parent), str(utilities)]
    sys.modules.pop("common", None)
    return _execute(path.stem, path)


def _execute(name: str, path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
