"""Does again what a launcher did, from its recipe, on real tensors."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch

from ..suites.draws import drawn
from ..suites.tensors import POISON, storage_bytes, tensors_in
from . import operands
from .dataflow import read_by, views_read_by, written_by
from .host_operators import apply_on_host
from .pointers import Table
from .recipe import Allocate, Argument, Guard, Launch, Pointers, Recipe, Scalar, Scratch, TensorMap, TorchOp, View

# A tensor stands for its address. After the arguments come the tensors that the kernel reaches through tables.
Value: TypeAlias = torch.Tensor | bytes | tuple[TensorMap, torch.Tensor]
Kernel = Callable[[list[Value]], None]

# Triton specialises on pointers with this alignment.
ALIGNMENT = 16
GUARD_TOLERANCE = 1e-4
# A recipe may come from elsewhere, and these operators reach outside the GPU's memory.
FILE_OPERATORS = frozenset({"from_file", "save", "_print", "print"})


class Strayed(Exception):
    """The values are not those that the launcher saw when it was recorded, so it might have done something else."""


class Replay:
    """Call it with a case's inputs to get the outputs. `load` makes each launch's kernel ready, once.

    One that poisons is for checking, so it also holds the values that the host read to the recorded ones.
    """

    poison_byte = POISON

    def __init__(
        self, recipe: Recipe, load: Callable[[Launch], Kernel], device: torch.device, poison: bool = False
    ) -> None:
        self.recipe = recipe
        self.device = device
        self.poison = poison
        self.kernels = {index: load(step) for index, step in enumerate(recipe.steps) if isinstance(step, Launch)}
        self.constants = {
            step.storage: torch.frombuffer(bytearray(step.contents), dtype=torch.uint8).to(device)
            for step in recipe.steps
            if isinstance(step, Allocate) and step.contents
        }
        self._tables = {step.storage: Table(step, device) for step in recipe.steps if isinstance(step, Pointers)}
        # A table among the inputs is made anew for each call.
        self._remade = {
            index: written_by(step) - read_by(step) if self._tables else set()
            for index, step in enumerate(recipe.steps)
        }

    def __call__(self, inputs: Sequence[Any]) -> list[torch.Tensor]:
        storages = self.constants | self._bind(tensors_in(inputs))

        def tensor_of(view: View) -> torch.Tensor:
            return window(storages[view.storage], view)

        for index, step in enumerate(self.recipe.steps):
            if isinstance(step, Launch):
                self.kernels[index]([self._value(each, tensor_of) for each in (*step.arguments, *step.reaches)])
            elif isinstance(step, TorchOp):
                for view, result in zip(step.results, self._apply(step, tensor_of), strict=True):
                    if view.storage not in storages or view.storage in self._remade[index]:
                        storages[view.storage] = self._laid_out_as(view, result)
            elif isinstance(step, Pointers):
                storages[step.storage] = self._tables[step.storage].pointing_at(map(tensor_of, views_read_by(step)))
            elif isinstance(step, Guard) and self.poison:
                _hold(step, tensor_of(step.view))
            elif isinstance(step, Allocate) and not step.contents:
                storages[step.storage] = self._allocate(step.size)
        return [tensor_of(view) for view in self.recipe.outputs]

    def _bind(self, tensors: list[torch.Tensor]) -> dict[int, torch.Tensor]:
        """The inputs' storages. Their layout is baked into the binaries, so it must be the recorded one."""
        recorded = self.recipe.inputs
        if len(tensors) != len(recorded) or not all(map(_fits, recorded, tensors)):
            found = ", ".join(f"{operands.constant_name(t.dtype)}{list(t.shape)}" for t in tensors)
            wanted = ", ".join(f"{view.dtype}{list(view.shape)}" for view in recorded)
            raise ValueError(
                f"The inputs ({found}) are not laid out like those that the kernel was built for ({wanted}). "
                "Make `inputs` give the same shapes, strides and types on every device, and build again."
            )
        return {view.storage: storage_bytes(tensor) for view, tensor in zip(recorded, tensors, strict=True)}

    def _allocate(self, size: int) -> torch.Tensor:
        storage = torch.empty(size, dtype=torch.uint8, device=self.device)
        return storage.fill_(self.poison_byte) if self.poison else storage

    def _value(self, argument: Argument, tensor_of: Callable[[View], torch.Tensor]) -> Value:
        if isinstance(argument, Scalar):
            return argument.data
        if isinstance(argument, Scratch):
            return self._allocate(argument.size)
        tensor = tensor_of(argument.base if isinstance(argument, TensorMap) else argument)
        if tensor.device.type != self.device.type:
            raise ValueError("A kernel is given a tensor on the host. Make it on the device that `inputs` is given.")
        return (argument, tensor) if isinstance(argument, TensorMap) else tensor

    def _apply(self, step: TorchOp, tensor_of: Callable[[View], torch.Tensor]) -> list[torch.Tensor]:
        name, _, overload = step.name.partition(".")
        operator = None if name in FILE_OPERATORS else getattr(getattr(torch.ops.aten, name, None), overload, None)
        if not isinstance(operator, torch._ops.OpOverload):
            raise ValueError(f"The recipe calls {step.name!r}, which is no operator that a replay may call.")
        args = operands.decode(step.args, tensor_of, self.device)
        kwargs = {key: operands.decode(value, tensor_of, self.device) for key, value in step.kwargs.items()}
        if step.seed is not None:
            return tensors_in(drawn(operator, args, kwargs, step.seed))
        on_host = self.device.type == "cpu"
        return tensors_in(apply_on_host(operator, *args, **kwargs) if on_host else operator(*args, **kwargs))

    def _laid_out_as(self, view: View, result: torch.Tensor) -> torch.Tensor:
        """The result's storage; or a copy, where the real operator chose other strides than its meta twin."""
        if _fits(view, result):
            return storage_bytes(result)
        if tuple(result.shape) != view.shape:
            raise Strayed(f"a tensor whose size depends on values has shape {tuple(result.shape)}, not {view.shape}")
        storage = self._allocate(view.extent * result.element_size())
        window(storage, view).copy_(result)
        return storage


def _hold(guard: Guard, tensor: torch.Tensor) -> None:
    got = tensor.cpu().reshape(-1)
    want = torch.frombuffer(bytearray(guard.contents), dtype=got.dtype)
    if got.is_floating_point():
        # Another device, or another autotune configuration, adds in another order.
        rounding = max(GUARD_TOLERANCE, 2 * torch.finfo(got.dtype).eps)
        differs = ~torch.isclose(got.double(), want.double(), rounding, rounding * 1e-3, equal_nan=True)
    else:
        differs = got != want
    if differs.any():
        at = int(differs.byte().argmax())
        raise Strayed(f"the host reads {got[at].item()} from the GPU, where it read {want[at].item()} when recorded")


def window(storage: torch.Tensor, view: View) -> torch.Tensor:
    empty = torch.empty(0, dtype=operands.constant_named(view.dtype), device=storage.device)
    return empty.set_(storage.untyped_storage(), view.offset, view.shape, view.strides)


def _fits(view: View, tensor: torch.Tensor) -> bool:
    return (
        (operands.constant_name(tensor.dtype), tuple(tensor.shape)) == (view.dtype, view.shape)
        and tensor.storage_offset() == view.offset
        and all(n < 2 or a == b for n, a, b in zip(view.shape, view.strides, tensor.stride(), strict=True))
        and tensor.untyped_storage().data_ptr() % ALIGNMENT == 0
    )
