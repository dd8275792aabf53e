"""Writes down the allocations and torch operators of a function that runs on meta tensors."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from ...suites.tensors import PoisonEmpty, storage_bytes, tensors_in
from .. import operands
from ..recipe import Allocate, Step, TorchOp, View

MAX_CONSTANT_BYTES = 16 << 20
MAX_STEPS = 10_000


class Unrecordable(BaseException):
    """The launcher does something that a recipe cannot hold. No `except Exception` of its own may swallow this."""


class Tape(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.steps: list[Step] = []
        # The tensors are kept so that no later storage can take an earlier one's identity.
        self._storages: dict[int, tuple[int, torch.Tensor]] = {}
        self._numbered = 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Or torch imports its compiler, for seconds, to tell it to stay out.

    def add(self, step: Step) -> None:
        if len(self.steps) >= MAX_STEPS:
            raise Unrecordable(f"it takes more than {MAX_STEPS:,} steps")
        self.steps.append(step)

    @contextmanager
    def aside(self) -> Iterator[list[Step]]:
        """Collects the steps of a block apart from the rest."""
        main, self.steps = self.steps, []
        try:
            yield self.steps
        finally:
            self.steps = main

    def adopt(self, tensor: torch.Tensor) -> View:
        """The view of a tensor, numbering its storage if it is new."""
        if not self._knows(tensor):
            self._storages[tensor.untyped_storage()._cdata] = self._number(), tensor
        return self.view(tensor)

    def view(self, tensor: torch.Tensor) -> View:
        with torch._C.DisableTorchFunction():
            if not self._knows(tensor):
                if tensor.is_meta:
                    raise Unrecordable("it uses a GPU tensor that is neither among its inputs nor made by it")
                raise ValueError("A tensor on the host is used where one on the GPU is needed.")
            return self._view(tensor, self._storages[tensor.untyped_storage()._cdata][0])

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with torch._C.DisableTorchFunction():
            return self._record(func, args, kwargs or {})

    def _record(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        given = tensors_in([args, kwargs])
        if not (any(tensor.is_meta for tensor in given) or kwargs.get("device") == torch.device("meta")):
            return func(*args, **kwargs)
        if func.namespace != "aten":
            raise Unrecordable(f"it calls the custom operator {func.name()}")
        if {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(func.tags):
            result = self._attempt(func, args, kwargs, RuntimeError)
        else:
            result = self._attempt(func, args, kwargs, NotImplementedError)
        results = tensors_in(result)
        if not all(tensor.is_meta for tensor in results):
            raise Unrecordable("it copies a GPU tensor to the host")
        if func.overloadpacket.__name__ in PoisonEmpty.ALLOCATORS:
            self.add(Allocate(self.adopt(result).storage, result.untyped_storage().nbytes()))
        elif self._does_work(func, given, results):
            self.add(self._operator(func, args, kwargs, results))
        return result

    def _attempt(self, func: Any, args: Any, kwargs: dict[str, Any], needs_values: type[Exception]) -> Any:
        try:
            return func(*args, **kwargs)
        except needs_values:
            raise Unrecordable(f"the host reads values from the GPU ({func.name()})") from None

    def _does_work(self, func: Any, given: list[torch.Tensor], results: list[torch.Tensor]) -> bool:
        """False for operators that only make another window on a storage."""
        if torch.Tag.inplace_view in func.tags:
            if func.overloadpacket.__name__.startswith("resize"):
                raise Unrecordable("it resizes a tensor in place")
            return False
        sources = {tensor.untyped_storage()._cdata for tensor in given}
        return func._schema.is_mutable or any(t.untyped_storage()._cdata not in sources for t in results)

    def _operator(self, func: Any, args: Any, kwargs: dict[str, Any], results: list[torch.Tensor]) -> TorchOp:
        try:
            encoded = operands.encode(args, self._operand)
            named = {key: operands.encode(value, self._operand) for key, value in kwargs.items()}
        except TypeError as error:
            raise Unrecordable(f"it gives {func.name()} {error}") from None
        return TorchOp(func.__name__, encoded, named, tuple(self.adopt(tensor) for tensor in results))

    def _operand(self, tensor: torch.Tensor) -> View:
        """A tensor on the host becomes a constant of the recipe."""
        if tensor.is_meta:
            return self.view(tensor)
        if tensor.untyped_storage().nbytes() > MAX_CONSTANT_BYTES:
            raise Unrecordable(f"it copies more than {MAX_CONSTANT_BYTES >> 20} MiB from the host")
        with _disable_current_modes():
            contents = storage_bytes(tensor).numpy().tobytes()
        view = self._view(tensor, self._number())
        self.add(Allocate(view.storage, len(contents), contents))
        return view

    def _knows(self, tensor: torch.Tensor) -> bool:
        return tensor.untyped_storage()._cdata in self._storages

    def _number(self) -> int:
        self._numbered += 1
        return self._numbered - 1

    @staticmethod
    def _view(tensor: torch.Tensor, storage: int) -> View:
        dtype = operands.constant_name(tensor.dtype)
        return View(storage, dtype, tuple(tensor.shape), tuple(tensor.stride()), tensor.storage_offset())
