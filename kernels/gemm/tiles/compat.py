"""One spelling for the parts of Gluon that differ between releases."""

import inspect
from collections.abc import Callable
from typing import Any

from triton.backends.amd.compiler import HIPOptions
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.language import core

aggregate = getattr(gluon, "aggregate", None) or core._aggregate
barrier = getattr(gl, "barrier", None) or gl.thread_barrier

# Launch options that keep a kernel out of the accumulator registers. Before 3.8.0 LLVM decides.
NO_AGPRS = {"llvm_fn_attrs": (("amdgpu-agpr-alloc", "0,0"),)} if hasattr(HIPOptions, "llvm_fn_attrs") else {}


def _accepting_register_class(operation: Callable[..., Any]) -> Callable[..., Any]:
    """Before 3.9.0 an MFMA cannot name its accumulator's registers, and LLVM decides."""

    @core.builtin
    def unpinned(*operands: Any, cd_regclass: Any, _semantic: Any = None) -> Any:
        return operation(*operands, _semantic=_semantic)

    return operation if "cd_regclass" in inspect.signature(operation).parameters else unpinned


mfma_plain = _accepting_register_class(gl.amd.cdna3.mfma)
mfma_scaled = _accepting_register_class(gl.amd.cdna4.mfma_scaled)
