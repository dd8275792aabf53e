"""A warm worker has imported some of torch's compiler before the GPU was imitated. This mends what that kept."""

import functools
import importlib.util
import sys
from types import ModuleType
from typing import Any
from unittest import mock

import torch


def refresh_functions(dynamo: Any) -> None:
    """Dynamo holds on to functions of torch.cuda, to call them and to know them in the user's code."""
    interface = dynamo.device_interface.CudaInterface
    for name in ("current_device", "get_device_properties", "is_bf16_supported", "set_device", "synchronize"):
        setattr(interface, name, staticmethod(getattr(torch.cuda, name)))
    interface.exchange_device = interface.maybe_exchange_device = staticmethod(torch.cuda._exchange_device)
    constants = dynamo.variables.torch.constant_fold_functions
    for function in list(constants):
        if function.__module__ in ("torch.cuda", "torch.accelerator") and function.__name__ != "<lambda>":
            constants[getattr(sys.modules[function.__module__], function.__name__)] = None


@functools.cache
def refresh_defaults() -> None:
    """Some of Inductor's limits and defaults differ between AMD and NVIDIA."""
    hints, config = torch._inductor.runtime.hints, torch._inductor.config
    hints.TRITON_MAX_BLOCK.update(_afresh(hints).TRITON_MAX_BLOCK)
    for name, entry in _afresh(config)._config.items():
        if isinstance(entry.default, int | str):
            config._config[name].default = entry.default


def _afresh(module: ModuleType) -> Any:
    spec: Any = importlib.util.spec_from_file_location(
        f"{module.__name__}_afresh", sys.modules[module.__name__].__file__
    )
    copy = importlib.util.module_from_spec(spec)
    with mock.patch.dict(sys.modules, {spec.name: copy}):
        spec.loader.exec_module(copy)
    return copy
