"""Makes the fake tensors that torch's compiler traces with pass for the GPU's.

Python is told that they are on the GPU. C++ takes them for meta tensors, since its autograd engine would ask a real
GPU for streams, and a build of torch for the CPU has none to ask.
"""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, NoReturn
from unittest import mock

import torch
from torch._subclasses import fake_tensor
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor

from ....core.patching import wrap
from ..posing import GPU, Relocate, names_gpu
from ..refusal import Unrecordable
from .hiding import shown
from .patching import patch


def install() -> None:
    wrap(fake_tensor.FakeTensorConverter, "from_real_tensor", _from_real)
    wrap(torch.Tensor, "_make_subclass", _make_subclass)
    wrap(torch.fx.Graph, "create_node", _create_node)
    kind: Any = FakeTensor
    kind.fake_device = property(
        lambda t: vars(t)["_fake_device"], lambda t, on: vars(t).update(_fake_device=_posed(on))
    )
    kind = FunctionalTensor
    kind.device = property(lambda tensor: _posed(super(FunctionalTensor, tensor).device))
    for kind in (FakeTensor, FunctionalTensor):
        kind.is_cuda = property(lambda tensor: tensor.device.type == "cuda")
        kind.is_meta = property(lambda tensor: tensor.device.type == "meta")
        kind.get_device = lambda tensor: 0 if tensor.is_cuda else -1
        kind.cuda = lambda tensor, *_, **__: tensor.to(GPU)
        wrap(kind, "to", _to)
    # Otherwise each of these would wake the GPU.
    setattr(fake_tensor.FakeTensorMode, "avoid_device_init", True)  # noqa: B010
    vars(fake_tensor).update(init_gpu_context=lambda device: None)
    patch("torch._dynamo.variables.streams", lambda m: wrap(m.SymbolicStreamState, "__init__", _without_streams))
    patch("torch._inductor.constant_folding", lambda module: wrap(module.ConstantFolder, "run", _on_host))
    patch("torch._inductor.graph", lambda module: wrap(module.GraphLowering, "constant_name", _constant_name))
    attention = torch.ops.aten.scaled_dot_product_attention.default
    attention.py_kernels[torch._C.DispatchKey.CompositeImplicitAutograd] = _refuse_attention


def _posed(value: Any) -> Any:
    return GPU if isinstance(value, torch.device) and value.type in ("meta", "cuda") else value


def _from_real(convert: Callable[..., Any], converter: Any, mode: Any, tensor: Any, *args: Any, **kwargs: Any) -> Any:
    """An input's fake is where the launcher takes that input to be. The compiler's own constants have no source."""
    with shown(), torch._C._EnableTorchFunction():
        is_on_gpu = kwargs.get("source") is not None and tensor.is_cuda
    describer = converter.meta_converter.describer
    describe = describer.describe_tensor
    as_gpus = mock.patch.object(describer, "describe_tensor", lambda *a, **k: replace(describe(*a, **k), device=GPU))
    with as_gpus if is_on_gpu else nullcontext():
        return convert(converter, mode, tensor, *args, **kwargs)


def _make_subclass(make: Callable[..., Any], kind: type, *args: Any, **kwargs: Any) -> Any:
    if kind is not FakeTensor or _posed(kwargs["device_for_backend_keys"]) != GPU:
        return make(kind, *args, **kwargs)
    if torch.is_autocast_enabled("cuda"):
        raise Unrecordable("it compiles a function under autocast, which needs tensors on a real GPU")
    return make(kind, *args)


def _to(to: Callable[..., Any], tensor: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
    """Told to move a tensor from the meta device to the GPU, C++ would copy what must stay the same tensor."""
    if tensor.is_cuda and names_gpu(kwargs.get("device")):
        kwargs["device"] = "meta"
    elif tensor.is_cuda and args and names_gpu(args[0]):
        args = ("meta", *args[1:])
    return to(tensor, *args, **kwargs)


def _create_node(create: Callable[..., torch.fx.Node], *args: Any, **kwargs: Any) -> torch.fx.Node:
    """An operator that C++ calls names the device as C++ knows it."""
    node = create(*args, **kwargs)
    if "device" in node.kwargs:
        node.update_kwarg("device", _posed(node.kwargs["device"]))
    if any(isinstance(argument, torch.device) for argument in node.args):
        node.args = tuple(map(_posed, node.args))
    return node


def _without_streams(start: Callable[..., None], state: Any) -> None:
    with mock.patch.object(torch.accelerator, "is_available", lambda: False):
        start(state)


def _on_host(fold: Callable[..., Any], folder: Any) -> Any:
    with Relocate("cpu"):
        return fold(folder)


def _constant_name(name_of: Callable[..., str], graph: Any, name: str, device: torch.device | None) -> str:
    """Inductor copies a constant to the GPU while it compiles, and the recorder must see that."""
    if device != GPU:
        return name_of(graph, name, device)
    if (moved := f"{name}_cuda0") not in graph.constants:
        with shown():
            graph.constants[moved] = graph.constants[name].to(GPU)
        for names in (graph.constant_reprs, graph.allocated_constant_name):
            names[moved] = names[name]
    return moved


def _refuse_attention(*_: Any, **__: Any) -> NoReturn:
    raise Unrecordable("it compiles torch's attention, which picks its kernel by the GPU")
