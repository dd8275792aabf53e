"""Tells whose fault it is when torch's compiler fails: the user's, Triton's, that of the pair, or the recorder's."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from ....case import Unsupported
from ....core.errors import in_words
from ....core.places import is_front_end_error
from ..refusal import Unrecordable
from .patching import require_patches

# What calling another release's interface raises.
MISMATCHES = (ImportError, AttributeError, TypeError)
# What the builds of torch say when a tensor is really to be made on the GPU.
NO_GPU = re.compile(r"not linked with support|not compiled with CUDA|'CUDA' backend|NVIDIA driver|No \w+ GPUs")
NEEDS_GPU = "torch.compile needs a real GPU for it, as when it times a matrix product with and without padding"


@contextmanager
def blamed(driver: Any) -> Iterator[None]:
    """What dynamo finds wrong in the user's code stays as it is. What its backend raises is looked into."""
    try:
        yield
    except torch._dynamo.exc.ShortenTraceback as error:
        # All that a backend raises is of this kind, or is wrapped in it.
        inner = getattr(error, "inner_exception", error)
        raise verdict(inner, driver) from inner.__cause__
    except torch._dynamo.exc.TorchRuntimeError as error:
        if NO_GPU.search(str(error)):
            raise Unrecordable(NEEDS_GPU) from error
        raise


def verdict(error: Exception, driver: Any) -> BaseException:
    require_patches()
    crash = driver.crashes.behind(error)
    # Inductor gives all of its own kernels this prefix.
    is_refused = crash and is_front_end_error(error) and crash.kernel.startswith("triton_")
    if is_refused or (not crash and _is_mismatch(error)):
        return Unsupported(f"torch {torch.__version__} cannot compile with this Triton: {in_words(error)}")
    if crash or isinstance(error, Unsupported | OSError | MemoryError):
        return error
    return Unrecordable(NEEDS_GPU if NO_GPU.search(str(error)) else f"torch.compile fails on it ({in_words(error)})")


def _is_mismatch(error: Exception) -> bool:
    """Torch's files that call Triton are named after it."""
    place = Path(traceback.extract_tb(error.__traceback__)[-1].filename)
    is_about_triton = "triton" in place.parts[:-1] or "triton" in f"{place.name} {error}".lower()
    return type(error).__name__ == "TritonMissing" or (isinstance(error, MISMATCHES) and is_about_triton)
