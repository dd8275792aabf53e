"""A stand-in for a GPU has the host's memory. A script that names the GPU itself must be told otherwise."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

from ...build.recorder.absent_gpu import imitate
from ...build.recorder.posing import AsGpu
from .device import this_gpu


def on_stand_in(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*inputs: Any) -> Any:
        _use_stand_in()
        tensors = AsGpu("cpu")
        tensors.in_triton = True
        with tensors:
            return function(*inputs)

    return call


@functools.cache
def _use_stand_in() -> None:
    imitate(this_gpu().target)
    driver = importlib.import_module("triton.backends.amd.driver").HIPDriver()
    driver.get_current_device = driver.get_current_stream = lambda *_: 0
    importlib.import_module("triton").runtime.driver.set_active(driver)
