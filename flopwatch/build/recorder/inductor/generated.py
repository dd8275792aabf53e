"""What the Python that Inductor generates needs of torch, and where it is kept."""

import linecache
import os
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from ....core.files import digest_of
from ....core.patching import wrap
from ..posing import GPU
from ..refusal import Unrecordable
from .patching import patch


def install() -> None:
    # Within the worker's own cache, which goes when the worker does. No other build finds this one's files.
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(Path(os.environ["TRITON_CACHE_DIR"], f"inductor-{uuid.uuid4().hex}"))
    vars(torch._C).update(_cuda_getCurrentRawStream=lambda device: 0)
    vars(torch._C._dynamo.guards).update(_empty_strided_cuda=_empty_strided)
    wrap(torch._C._dynamo.guards, "assert_size_stride", _assert_layout)
    patch("torch._inductor.runtime.compile_tasks", lambda tasks: vars(tasks).update(_reload_python_module=_load))


def _empty_strided(shape: tuple[int, ...], strides: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
    """Torch's own goes past the dispatcher, and so past the tape."""
    return torch.empty_strided(shape, strides, dtype=dtype, device=GPU)


def _assert_layout(check: Callable[..., Any], tensor: Any, shape: Any, strides: Any, operator: str = "") -> None:
    try:
        check(tensor, shape, strides, operator)
    except AssertionError:
        if not operator.startswith("torch.ops.aten."):
            raise
        raise Unrecordable(f"without a GPU, {operator} lays its result out otherwise than Inductor expects") from None


def _load(key: str, path: str, set_sys_modules: bool = True) -> ModuleType:
    """A kernel's assertions put its file's name in the machine code, so that name must follow from the kernel alone."""
    source = Path(path).read_text()
    name = f"<inductor {digest_of(source.rpartition('@triton.jit')[2])[:12]}>"
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    module = ModuleType(f"torch._inductor.runtime.compile_tasks.{key}")
    vars(module).update(__file__=path, key=key)
    exec(compile(source, name, "exec", dont_inherit=True), vars(module))
    if set_sys_modules:
        sys.modules[module.__name__] = module
    return module
