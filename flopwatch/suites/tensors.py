"""A case's inputs and outputs as tensors. Only workers import this, since it needs torch."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import torch

from .draws import SEED, seed_everything

# NaN in every float type but the `fnuz` ones, where it is the most negative value; -1 in signed integers.
POISON = 0xFF


def tensors_in(value: Any) -> list[torch.Tensor]:
    """The tensors in a nest of tuples, lists, mappings and modules, in order."""
    if isinstance(value, torch.Tensor):
        return [value]
    if isinstance(value, torch.nn.Module):
        return [*value.parameters(), *value.buffers()]
    if isinstance(value, Mapping):
        value = list(value.values())
    return [tensor for item in value for tensor in tensors_in(item)] if isinstance(value, list | tuple) else []


def seeded_inputs(make: Callable[[Any], Any], device: torch.device, variant: int = 0) -> tuple[Any, ...]:
    """A case's inputs, the same on every call with the same variant."""
    seed_everything(SEED + variant)
    with PoisonEmpty():
        inputs = make(device)
    return tuple(inputs) if isinstance(inputs, list | tuple) else (inputs,)


def call(function: Callable[..., Any], inputs: Sequence[Any]) -> Any:
    """Calls one of a case's functions with its inputs."""
    if len(inputs) != 1 or not isinstance(named := inputs[0], Mapping):
        return function(*inputs)
    # A dict goes by its keys if the function has those names, whole if it takes one argument, and else in order.
    for args, kwargs in (((), named), (inputs, {})):
        with suppress(TypeError, ValueError):
            inspect.signature(function).bind(*args, **kwargs)
            break
    else:
        args, kwargs = tuple(named.values()), {}
    return function(*args, **kwargs)


def storage_bytes(tensor: torch.Tensor) -> torch.Tensor:
    """The whole storage behind a tensor, as bytes."""
    return torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())


def bits_of(tensor: torch.Tensor) -> torch.Tensor:
    """The same elements as integers, in which a NaN equals itself. A complex number of 16 bytes is two."""
    integers = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
    plain = tensor.detach().resolve_conj()
    plain = torch.view_as_real(plain) if plain.element_size() > 8 else plain
    return plain.view(integers[plain.element_size()])


class PoisonEmpty(torch.overrides.TorchFunctionMode):
    """Fills what `torch.empty` and its kin return, so that an unwritten output cannot hold an earlier answer."""

    ALLOCATORS = frozenset({"empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided"})

    def __init__(self, poison: int = POISON) -> None:
        super().__init__()
        self.poison = poison

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if getattr(func, "__name__", None) in self.ALLOCATORS:
            with torch._C.DisableTorchFunction():
                if not result.is_meta:
                    storage_bytes(result).fill_(self.poison)
        return result
