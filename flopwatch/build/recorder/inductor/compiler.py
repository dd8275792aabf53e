"""Runs Inductor for a GPU that it cannot time anything on."""

import functools
from collections.abc import Callable
from typing import Any, NoReturn

import torch

from ....core.patching import wrap
from ....targets import Target
from ..refusal import Unrecordable
from .failures import blamed
from .hiding import hidden
from .patching import patch

SETTINGS = {
    # Each build compiles afresh, in its own process, and launches through Triton's driver.
    "fx_graph_cache": False,
    "fx_graph_remote_cache": False,
    "autotune_local_cache": False,
    "autotune_remote_cache": False,
    "bundled_autotune_remote_cache": False,
    "compile_threads": 1,
    "use_static_cuda_launcher": False,
}
# Roughly, on all of the targets.
FP16_OVER_FP32 = 16


def install(driver: Any) -> None:
    patch("torch._inductor.config", _configure)
    patch("torch._inductor.utils", lambda utils: _give_peaks(utils, driver.target))
    patch("torch._inductor.compile_fx", lambda module: _patch_compile(module, driver))
    patch("torch._inductor.runtime.benchmarking", _patch_timing)
    patch("torch._inductor.select_algorithm", _patch_choosing)


def _configure(config: Any) -> None:
    for name, value in SETTINGS.items():
        setattr(config, name, value)


def _give_peaks(utils: Any, target: Target) -> None:
    """By these it tells whether a matrix product may be worth padding."""
    card = next((card for card in target.cards if card.model in target.card), target.cards[0])
    utils.get_gpu_dram_gbps = lambda: card.gb_per_second
    utils.get_device_tflops = lambda dtype: card.tflops[16] / (FP16_OVER_FP32 if dtype == torch.float32 else 1)


def _patch_compile(module: Any, driver: Any) -> None:
    wrap(module, "_compile_fx_inner", functools.partial(_compile, driver))
    # A CUDA graph holds the same launches, and a replay is put in a graph of its own.
    vars(torch._C)["_cuda_cudaCachingAllocator_is_enabled"] = lambda: True
    module.cudagraphify = lambda function, *_, **__: function


def _compile(driver: Any, compile: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """A backward pass is compiled when it first runs, so outside of dynamo."""
    with hidden(), blamed(driver):
        return compile(*args, **kwargs)


def _patch_timing(module: Any) -> None:
    module.benchmarker.benchmark = module.benchmarker.benchmark_gpu = _refuse


def _patch_choosing(module: Any) -> None:
    module.AlgorithmSelectorCache.make_precompile_fn = _refuse


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise Unrecordable("Inductor would time candidates on the GPU to choose its code, as max-autotune makes it do")
