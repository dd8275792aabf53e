"""One tape of all that users' code has done on the GPU since its import, so that any tensor can be made again."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import torch
from msgspec.structs import replace
from torch.utils._pytree import tree_map_only

from ...suites.draws import is_random
from ...suites.tensors import storage_bytes, tensors_in
from ..dataflow import read_by, written_by
from ..recipe import Guard, Launch, Pointers, Step, TorchOp, View
from .addresses import FIRST_MADE_UP, Addresses
from .refusal import Unrecordable
from .tape import MAX_CONSTANT_BYTES, MAX_STEPS, Tape, is_for_gpu
from .values import Values

# Tensors on the host from this size on, such as a module's weights, are kept as the operators that made them.
LARGE_BYTES = 1 << 20
aten = torch.ops.aten


class GpuHistory(Tape):
    def __init__(self, addresses: Addresses, values: Values) -> None:
        super().__init__()
        self.addresses, self.values, self.most_steps = addresses, values, math.inf
        # The steps outside any `aside`.
        self.past = self.steps
        # The storages that hold addresses, each with the tensors that these point to.
        self.tables: dict[int, set[View]] = {}
        # Why a storage cannot be made again. That matters only if the call turns out to need it.
        self.lost: dict[int, Unrecordable] = {}
        self.reads = 0
        self._in_call = False

    @contextmanager
    def call(self) -> Iterator[None]:
        """For the call that is to be replayed. All that it does must be taped."""
        self._in_call, self.most_steps = True, len(self.past) + MAX_STEPS
        try:
            yield
        finally:
            self._in_call, self.most_steps = False, math.inf

    def add(self, step: Step) -> None:
        if isinstance(step, TorchOp) and self.tables and (targets := self._targets(step)):
            self.tables |= {storage: targets | self.tables.get(storage, set()) for storage in written_by(step)}
        super().add(step)

    def launch(self, launch: Launch) -> None:
        self.values.note_launch()
        self.add(replace(launch, reaches=tuple(sorted(self._targets(launch), key=lambda v: (v.storage, v.offset)))))

    def skip(self, tensors: list[torch.Tensor]) -> None:
        # Whole numbers are mostly lengths and indices, which launchers need as they are.
        floats = (tensor for tensor in tensors if tensor.is_floating_point() and self._knows(tensor))
        self.values.note_launch()
        self.values.unknown |= {self.view(tensor).storage for tensor in floats}

    def operate(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if func in (aten.equal.default, aten.allclose.default) and is_for_gpu(args, kwargs):
            with self:
                agree = aten.eq if func is aten.equal.default else aten.isclose
                return (agree is aten.isclose or args[0].shape == args[1].shape) and bool(agree(*args, **kwargs).all())
        result = super().operate(func, args, kwargs)
        if not is_for_gpu(args, kwargs) and (large := list(filter(_is_large, tensors_in(result)))):
            self._note_on_host(func, args, kwargs, result, large)
        return result

    def _note_on_host(self, func: Any, args: Any, kwargs: dict[str, Any], result: Any, large: list[Any]) -> None:
        is_known = all(map(self._knows, filter(_is_large, tensors_in([args, kwargs]))))
        if is_known and not self._in_call and func.namespace == "aten" and (self._seed or not is_random(func)):
            with suppress(Unrecordable):
                return super()._note(func, args, kwargs, result)
        for tensor in large if func._schema.is_mutable else ():
            self._numbers.pop(tensor.untyped_storage()._cdata, None)
        return None

    def _note(self, func: Any, args: Any, kwargs: dict[str, Any], result: Any) -> None:
        try:
            super()._note(func, args, kwargs, result)
        except Unrecordable as refusal:
            if self._in_call:
                raise
            self.lost |= {self.adopt(tensor).storage: refusal for tensor in tensors_in(result)}

    def _operand(self, tensor: torch.Tensor) -> View:
        return self.view(tensor) if self._knows(tensor) else super()._operand(tensor)

    def _constant(self, view: View, contents: bytes) -> Step:
        words = np.frombuffer(contents, np.int64).copy() if view.dtype.endswith("int64") else np.zeros(0, np.int64)
        found = ((int(at), self.addresses.at(int(words[at]))) for at in np.flatnonzero(words >= FIRST_MADE_UP))
        if not (entries := tuple((at, self.view(target)) for at, target in found if target is not None)):
            return super()._constant(view, contents)
        words[[at for at, _ in entries]] = 0
        self.tables[view.storage] = {target for _, target in entries}
        return Pointers(view.storage, words.tobytes(), entries)

    def _targets(self, step: Step) -> set[View]:
        return {target for storage in read_by(step) for target in self.tables.get(storage, ())}

    def _by_values(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """It runs on the host. What stays on the GPU is a step as any other, and what the host learns is guarded."""
        self.reads += 1
        steps = self.past if self.steps is self.past else self.past + self.steps
        given = [tensor for tensor in tensors_in([args, kwargs]) if tensor.is_meta]
        found = self.values.of([self.view(tensor) for tensor in given], steps, self.storages, self.lost)
        real = {id(tensor): value for tensor, value in zip(given, found.tensors, strict=True)}
        host_args, host_kwargs = tree_map_only(torch.Tensor, lambda each: real.get(id(each), each), (args, kwargs))
        if "device" in kwargs:
            host_kwargs["device"] = torch.device("cpu")
        result = func(*host_args, **host_kwargs)
        if func in (aten._local_scalar_dense.default, aten._to_copy.default, aten.copy_.default):
            if found.is_certain and given[0].numel():
                self._guard(self.view(given[0]), found.tensors[0])
            return result
        twins = {id(value): tensor for tensor, value in zip(given, found.tensors, strict=True)}
        result = tree_map_only(torch.Tensor, lambda each: twins[id(each)] if id(each) in twins else _twin(each), result)
        self._note(func, args, kwargs, result)
        return result

    def _guard(self, view: View, values: torch.Tensor) -> None:
        if values.nbytes <= MAX_CONSTANT_BYTES:
            packed = values.clone(memory_format=torch.contiguous_format)
            self.add(Guard(view, storage_bytes(packed).numpy().tobytes()))
        elif self._in_call:
            raise Unrecordable(f"it copies more than {MAX_CONSTANT_BYTES >> 20} MiB to the host")


def _is_large(tensor: torch.Tensor) -> bool:
    return tensor.layout == torch.strided and tensor.untyped_storage().nbytes() >= LARGE_BYTES


def _twin(tensor: torch.Tensor) -> torch.Tensor:
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")
