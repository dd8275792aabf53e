"""Where the host's tensors pose as the GPU's, a move between the two must still make a copy."""

from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils import _device

from ...suites.tensors import tensors_in
from .posing import AsGpu, names_gpu


class TwoSides(AsGpu):
    """It notes the storages that users' code meant to be on the host. Any other counts as the GPU's."""

    def __init__(self) -> None:
        super().__init__("cpu")
        self._on_host: dict[int, StorageWeakRef] = {}

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = super().__torch_function__(func, types, args, kwargs)
        if not _is_plain(result):
            return result
        given = [_identity(each) for each in tensors_in([args, kwargs]) if _is_plain(each)]
        device = _device_asked_of(func, args, kwargs or {}) or (None if given else _device.CURRENT_DEVICE)
        is_for_host = all(map(self._on_host.__contains__, given)) if device is None else not names_gpu(device)
        if device is not None and _identity(result) in given and is_for_host != (_identity(result) in self._on_host):
            result = result.clone()
        if is_for_host and _identity(result) not in given:
            self._on_host[_identity(result)] = StorageWeakRef(result.untyped_storage())
        return result


def _device_asked_of(func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    if func in (torch.Tensor.cpu, torch.Tensor.cuda):
        return func.__name__
    device = args[1] if func is torch.Tensor.to and args[1:] else kwargs.get("device")
    return "cuda" if type(device) is int else device if isinstance(device, str | torch.device) else kwargs.get("device")


def _is_plain(value: Any) -> bool:
    return type(value) in (torch.Tensor, torch.nn.Parameter) and torch._C._has_storage(value)


def _identity(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage()._cdata
