"""Lets dynamo trace the user's frames as it would on a GPU, and never run them eagerly where it would not."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from ....core.patching import wrap
from ..absent_gpu import Properties
from ..refusal import Unrecordable
from .failures import blamed
from .hiding import Modes, hidden, is_ours, shown
from .patching import require_patches


def install(dynamo: Any, driver: Any) -> None:
    wrap(dynamo.convert_frame.CatchErrorsWrapper, "__call__", functools.partial(_convert, driver))
    wrap(dynamo.eval_frame, "_callback_from_stance", functools.partial(_on_call, driver))
    wrap(dynamo.guards.CheckFunctionManager, "__init__", _make_guards)
    # Some releases look for dispatch modes not on the stack, but at a flag that entering one sets.
    for name in ("is_in_torch_dispatch_mode", "is_in_any_mode_without_ignore_compile_internals"):
        setattr(dynamo.convert_frame, name, lambda *_, **__: bool(Modes.current().dispatch))
    dynamo.utils.common_constant_types.add(Properties)


def _on_call(driver: Any, choose: Callable[[Any], Any], callback: Any) -> Any:
    """In a rehearsal a compiled function runs as it is written, and is taken to launch kernels."""
    if callback and driver.is_rehearsing:
        driver.on_launch()
    return choose(callback)


def _convert(driver: Any, convert: Callable[..., Any], callback: Any, frame: Any, *args: Any) -> Any:
    require_patches()
    dynamo = torch._dynamo
    if is_ours(frame.f_globals.get("__name__", "")):
        skip = dynamo.types.FrameAction.SKIP
        return dynamo.types.ConvertFrameReturn(dynamo.types.FrameExecStrategy(skip, skip))
    try:
        with hidden(), blamed(driver), dynamo.config.patch(suppress_errors=False, fail_on_recompile_limit_hit=True):
            return convert(callback, frame, *args)
    except dynamo.exc.FailOnRecompileLimitHit:
        raise Unrecordable(f"torch.compile gives up on {frame.f_code.co_name}, after too many recompiles") from None


def _make_guards(make: Callable[..., None], guards: Any, code: Any, graph: Any, *args: Any, **kwargs: Any) -> None:
    """They note the modes, and are checked with the recorder's in place."""
    with shown():
        graph.torch_function_mode_stack = Modes.current().function
        make(guards, code, graph, *args, **kwargs)
