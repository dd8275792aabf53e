"""Makes torch behave as if the target's GPU were present."""

import contextlib
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NoReturn

import torch
from torch.overrides import TorchFunctionMode

from ...targets import Target
from .tape import Unrecordable

GPU = torch.device("cuda", 0)
# What torch.version says on a build for each backend. Launchers only ask which of the two is set.
TORCH_VERSIONS = {"hip": {"hip": "7.0.0", "cuda": None}, "cuda": {"hip": None, "cuda": "13.0"}}


class Properties:
    """What `torch.cuda.get_device_properties` returns. It notes each answer that varies among a target's cards."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.answers: dict[str, int | str] = {}
        self.major, self.minor = target.capability
        self.warp_size = target.warp_size
        self.gcnArchName = f"{target.name}:sramecc+:xnack-" if target.backend == "hip" else target.card
        self.regs_per_multiprocessor = target.simds * target.registers_per_lane * target.warp_size
        self.max_threads_per_multi_processor = target.simds * target.warps_per_simd * target.warp_size
        self.max_threads_per_block = 1024
        self.shared_memory_per_block_optin = target.shared_bytes
        self.shared_memory_per_block = target.plain_shared_bytes
        self.shared_memory_per_multiprocessor = target.shared_bytes + target.reserved_shared_bytes
        self.is_integrated = self.is_multi_gpu_board = 0

    def __getattr__(self, name: str) -> Any:
        varying = {
            "name": "card",
            "multi_processor_count": "processors",
            "L2_cache_size": "l2_bytes",
            "total_memory": "memory_bytes",
        }
        if name not in varying:
            raise AttributeError(f"flopwatch does not know the device property {name!r}")
        self.answers[varying[name]] = getattr(self.target, varying[name])
        return self.answers[varying[name]]


def imitate(target: Target) -> Properties:
    """Patches `torch.cuda` for the rest of this process."""
    properties = Properties(target)
    stream = SimpleNamespace(cuda_stream=0, device=GPU, synchronize=lambda: None)
    answers: dict[str, Callable[[], Any]] = {
        "is_available": lambda: True,
        "is_bf16_supported": lambda: True,
        "is_current_stream_capturing": lambda: False,
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "current_stream": lambda: stream,
        "default_stream": lambda: stream,
        "get_device_capability": lambda: target.capability,
        "get_device_name": lambda: properties.name,
        "get_device_properties": lambda: properties,
        **dict.fromkeys(["set_device", "synchronize", "empty_cache", "manual_seed", "manual_seed_all"], lambda: None),
        **dict.fromkeys(["device", "device_of", "_DeviceGuard"], contextlib.nullcontext),
    }
    for name, answer in answers.items():
        setattr(torch.cuda, name, lambda *_, answer=answer, **__: answer())
    vars(torch.version).update(TORCH_VERSIONS[target.backend])
    vars(torch)["Generator"] = _HostGenerator
    return properties


class _HostGenerator(torch.Generator):
    def __new__(cls, device: Any = "cpu") -> "_HostGenerator":
        return super().__new__(cls, "cpu")


class Relocate(TorchFunctionMode):
    """Puts on another device what is asked for on the GPU."""

    def __init__(self, device: str) -> None:
        super().__init__()
        self.device = torch.device(device)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs or {})
        if func is torch.Tensor.cuda:
            return args[0].to(self.device)
        if func is torch.Tensor.pin_memory:
            return args[0]
        if func is torch.Tensor.to:
            args = [args[0], *(self.device if _names_gpu(arg) else arg for arg in args[1:2]), *args[2:]]
        if _names_gpu(kwargs.get("device")):
            if func in (torch.tensor, torch.as_tensor, torch.asarray):
                # By way of the host, or a meta tensor would lose the values.
                return func(*args, **kwargs | {"device": None}).to(self.device)
            kwargs["device"] = self.device
        return func(*args, **kwargs)


class MetaAsGpu(Relocate):
    """Makes meta tensors pass for tensors on the GPU."""

    ANSWERS: dict[str, Any] = {"device": GPU, "is_cuda": True, "is_meta": False, "get_device": 0}  # noqa: RUF012
    HOST_READS = frozenset({"item", "tolist", "numpy", "cpu", "__array__", "__bool__", "__int__", "__float__"})

    def __init__(self) -> None:
        super().__init__("meta")
        # Triton itself only looks at an address's alignment, which a meta tensor has right.
        self.in_triton = False
        self.launching = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        if name == "__get__":
            name = getattr(func.__self__, "__name__", "")
        if args and isinstance(args[0], torch.Tensor) and args[0].is_meta:
            if name in self.ANSWERS:
                return self.ANSWERS[name]
            if name in self.HOST_READS:
                raise Unrecordable(f"the host reads values from the GPU ({name})")
            if name == "data_ptr" and not self.in_triton:
                return Address(args[0].data_ptr())
            if name == "new_tensor":
                return torch.tensor(args[1], dtype=(kwargs or {}).get("dtype") or args[0].dtype).to(self.device)
            if name == "scaled_dot_product_attention" and self.launching:
                raise Unrecordable("it calls torch's attention, which picks its kernel by the GPU")
        return super().__torch_function__(func, types, args, kwargs)


class Address:
    """A tensor's address before there is one. Only its alignment can be known."""

    def __init__(self, offset: int) -> None:
        self._offset = offset

    def __mod__(self, alignment: int) -> int:
        return self._offset % alignment

    def __and__(self, mask: int) -> int:
        return self._offset & mask

    def _refuse(self, *_: Any) -> NoReturn:
        raise Unrecordable("it computes with a tensor's address")

    __index__ = __int__ = __float__ = __add__ = __radd__ = __sub__ = __eq__ = __hash__ = __len__ = _refuse


def _names_gpu(device: Any) -> bool:
    if isinstance(device, str | torch.device):
        return str(device).startswith("cuda")
    return type(device) is int
