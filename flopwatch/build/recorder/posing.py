"""Lets tensors on the meta device, or on the host, pass for tensors on the GPU."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from numbers import Integral
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode, _get_current_function_mode_stack
from torch.utils import _device
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only

from ...suites.draws import QuietMode
from .addresses import Addresses
from .autocast import cast_for
from .refusal import Unrecordable

GPU = torch.device("cuda", 0)
CONSTRUCTORS = (torch.tensor, torch.as_tensor, torch.asarray)

# The modes that have been entered, though torch may have set them aside for the call that is under way.
entered: list["Relocate"] = []
# The Python functions of custom operators, by the operator's name and the dispatch key.
_kernels: dict[str, dict[str, Callable[..., Any]]] = defaultdict(dict)


class Relocate(TorchFunctionMode):
    """Puts on another device what is asked for on the GPU."""

    def __init__(self, device: str) -> None:
        super().__init__()
        self.device = torch.device(device)

    def __enter__(self) -> Any:
        entered.append(self)
        return super().__enter__()

    def __exit__(self, *error: Any) -> None:
        entered.pop()
        super().__exit__(*error)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = {name: value for name, value in (kwargs or {}).items() if name != "pin_memory"}
        if func is torch.Tensor.cuda:
            return args[0].to(self.device)
        if func in (torch.Tensor.pin_memory, torch.Tensor.record_stream):
            return args[0]
        if func is torch.Tensor.to:
            args = [args[0], *(self.device if names_gpu(arg) else arg for arg in args[1:2]), *args[2:]]
        device = kwargs.get("device")
        if device is None and _device.CURRENT_DEVICE and func in _device._device_constructors():
            device = _device.CURRENT_DEVICE
        if names_gpu(device):
            if func in CONSTRUCTORS and not isinstance(args[0], torch.Tensor):
                # By way of the host, or a meta tensor would lose the values.
                needs_grad = kwargs.pop("requires_grad", None)
                return func(*args, **kwargs | {"device": "cpu"}).to(self.device).requires_grad_(bool(needs_grad))
            kwargs["device"] = self.device
        return func(*args, **kwargs)


class AsGpu(Relocate):
    """The tensors of that device also say that they are on the GPU."""

    ANSWERS: dict[str, Any] = {"device": GPU, "is_cuda": True, "is_meta": False, "is_cpu": False, "get_device": 0}  # noqa: RUF012

    def __init__(self, device: str = "meta") -> None:
        super().__init__(device)
        self.addresses = Addresses()
        # Triton itself only looks at an address's alignment, which a meta tensor has right.
        self.in_triton = False
        self.launching = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        if name == "__get__":
            name = getattr(func.__self__, "__name__", "")
        args, kwargs = cast_for(name, args, kwargs or {}, self.device)
        if func in CONSTRUCTORS and args and isinstance(args[0], list | tuple):
            args = (_on_host(args[0]), *args[1:])
        if args and isinstance(tensor := args[0], torch.Tensor) and tensor.device == self.device:
            if name in self.ANSWERS:
                return self.ANSWERS[name]
            if name == "data_ptr" and not self.in_triton:
                with _disable_current_modes():
                    return self.addresses.of(tensor)
            # Torch makes tensors of Python's lists where no tape sees it, so those go by way of the host.
            if name in ("new", "new_tensor") and args[1:] and _is_data(args[1], name == "new_tensor"):
                values = torch.tensor(_on_host(args[1]), dtype=kwargs.get("dtype") or tensor.dtype, device="cpu")
                return values.to(self.device)
            if name in ("__getitem__", "__setitem__"):
                args = (tensor, _index_on_host(args[1]), *args[2:])
            if name == "type" and not kwargs:
                return _typed(*args)
            if tensor.is_meta and name in ("tolist", "__format__", "__repr__"):
                # These do not ask the dispatcher for the values. Printing needs none.
                if name == "tolist" or (name == "__format__" and not tensor.dim()):
                    return func(tensor.detach().cpu(), *args[1:])
            elif name == "scaled_dot_product_attention" and self.launching:
                raise Unrecordable("it calls torch's attention, which picks its kernel by the GPU")
        return super().__torch_function__(func, types, args, kwargs)


class GpuOperators(QuietMode):
    """Runs the function that a custom operator has for the GPU, and so sees what that does."""

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kernels = _kernels.get(func.name(), {})
        if kernel := kernels.get("CUDA") or kernels.get("CompositeExplicitAutograd"):
            with self:
                return kernel(*args, **kwargs or {})
        with torch._C.DisableTorchFunction():
            return self.operate(func, args, kwargs or {})

    def operate(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        return func(*args, **kwargs)


@functools.cache
def pose_everywhere() -> None:
    """Torch sets a mode aside while it runs a function. Users' code that it calls from there must not notice."""
    vars(torch.autograd)["_engine_run_backward"] = _posing(torch.autograd._engine_run_backward)
    register, hook = torch.library.Library.impl, torch._C._autograd._push_saved_tensors_default_hooks
    torch._C._autograd._push_saved_tensors_default_hooks = lambda *hooks: hook(*map(_posing, hooks))

    def impl(library: Any, operator: Any, function: Any, dispatch_key: str = "", **options: Any) -> None:
        key = dispatch_key or library.dispatch_key or "CompositeImplicitAutograd"
        if library.ns != "aten" and key != "Meta" and function is not torch.library.fallthrough_kernel:
            function = _posing(function)
            name = operator.name() if isinstance(operator, torch._ops.OpOverload) else operator
            if not options.get("with_keyset"):
                _kernels[name if "::" in name else f"{library.ns}::{name}"][key] = function
        register(library, operator, function, dispatch_key, **options)

    setattr(torch.library.Library, "impl", impl)  # noqa: B010


def _posing(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        with _posing_again():
            return function(*args, **kwargs)

    return call


@contextmanager
def _posing_again() -> Iterator[None]:
    is_set_aside = entered and entered[-1] not in _get_current_function_mode_stack()
    with torch._C._EnableTorchFunction(), entered[-1] if is_set_aside else nullcontext():
        yield


def _is_data(value: Any, may_be_number: bool) -> bool:
    return isinstance(value, list | np.ndarray) or (may_be_number and not isinstance(value, torch.Tensor))


def _on_host(data: Any) -> Any:
    return tree_map_only(torch.Tensor, lambda each: each.detach().cpu(), data)


def _index_on_host(index: Any) -> Any:
    if isinstance(index, tuple):
        return tuple(_index_on_host(list(each) if type(each) is tuple else each) for each in index)
    is_list = isinstance(index, list) and all(isinstance(each, Integral) for each in tree_leaves(index))
    if is_list or isinstance(index, range | np.ndarray):
        return torch.from_numpy(np.array(index, None if np.size(index) else np.int64))
    return index


def _typed(tensor: torch.Tensor, kind: Any = None, *_: Any) -> Any:
    """`Tensor.type`, whose names for types hold the device."""
    if kind is None:
        return f"torch.cuda.{tensor.type().rpartition('.')[2]}"
    if isinstance(kind, str):
        kind = getattr(torch.cuda if ".cuda." in kind else torch, kind.rpartition(".")[2])
    return tensor.to(kind) if isinstance(kind, torch.dtype) else tensor.to(None if kind.is_cuda else "cpu", kind.dtype)


def names_gpu(device: Any) -> bool:
    if isinstance(device, str | torch.device):
        return str(device).startswith("cuda")
    return type(device) is int
