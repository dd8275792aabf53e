"""Ways to make a case's baselines from other people's kernels. docs/reference/baselines.md has an example of each."""

import functools
import importlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch

from .build.recipe import Binary, Launch
from .case import Unsupported
from .measure.gpu.device import this_gpu

__all__ = ["compiled", "installed", "launch_code_object", "with_blas"]

# torch knows AMD's first two libraries by the names of NVIDIA's.
BLAS_LIBRARIES = {"hipblaslt": "cublaslt", "rocblas": "cublas", "ck": "ck"}


def installed(module: str) -> ModuleType:
    """The module. If it is missing, the baseline that asked is shown as absent."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise Unsupported(f"{module.partition('.')[0]} is not installed ({error}).") from None


def with_blas(library: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, with torch asked to multiply through "hipblaslt", "rocblas" or "ck"."""
    if library not in BLAS_LIBRARIES:
        raise ValueError(f"with_blas() takes one of {', '.join(BLAS_LIBRARIES)}, not {library!r}.")

    def call(*inputs: Any) -> Any:
        if not torch.version.hip:
            raise Unsupported(f"{library} needs a ROCm build of torch.")
        if library == "rocblas" and os.environ.get("ROCBLAS_USE_HIPBLASLT") == "1":
            raise Unsupported("ROCBLAS_USE_HIPBLASLT=1 makes rocBLAS hand over to hipBLASLt. Unset it.")
        before = torch.backends.cuda.preferred_blas_library()
        torch.backends.cuda.preferred_blas_library(BLAS_LIBRARIES[library])
        try:
            return function(*inputs)
        finally:
            torch.backends.cuda.preferred_blas_library(before)

    return call


def compiled(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """`torch.compile` of the function for fixed shapes, under the installed Triton. It compiles at its first call."""
    made = functools.cache(lambda: torch.compile(function, **{"dynamic": False, **options}))
    return lambda *inputs: made()(*inputs)


def launch_code_object(
    path: Path | str, entry: str, grid: Sequence[int], threads: int, arguments: Sequence[Any], shared_bytes: int = 0
) -> None:
    """Launches a kernel of an hsaco or a cubin. The grid counts workgroups.

    Each argument is a tensor, which stands for its address; a numpy scalar; or the bytes of a struct.
    """
    if not Path(path).is_file():
        raise Unsupported(f"{path} has not been built.")
    if untyped := [value for value in arguments if not isinstance(value, torch.Tensor | np.generic | bytes)]:
        raise TypeError(f"The size of the argument {untyped[0]!r} is unknown. Give a numpy scalar, such as np.int32.")
    x, y, z = (*grid, 1, 1)[:3]
    launch = Launch(Binary(entry, "", "", "", {}), (x, y, z), threads, shared_bytes, ())
    this_gpu().load_once(Path(path), launch)([v.tobytes() if isinstance(v, np.generic) else v for v in arguments])
