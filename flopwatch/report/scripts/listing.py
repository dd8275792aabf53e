"""A tape that writes what it is given as lines of Python."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import msgspec
import torch
from torch.utils._python_dispatch import _disable_current_modes

from ...build.operands import constant_named
from ...build.recipe import Allocate, Step, TorchOp, View
from ...build.recorder.tape import Tape
from ...suites.tensors import tensors_in
from .gathering import Gathering
from .namespace import Unscriptable

WIDTH = 116
MAX_CONSTANT_BYTES = 16 << 10
# An operator's arguments that say nothing.
IDLE = {"pin_memory": False, "layout": {"constant": "strided"}}


class Listing(Tape):
    """The body of one function of a script. A storage gets its variable when it is first used."""

    def __init__(self, gathering: Gathering) -> None:
        super().__init__()
        self.gathering = gathering
        self.lines: list[str] = []
        self._allocations: dict[int, Allocate] = {}
        self._variables: dict[View, str] = {}
        self._sizes: dict[int, int] = {}

    def function(self, name: str, inputs: Sequence[Any], body: Any) -> str:
        """The definition of a function that does what `body` does to these inputs."""
        given = [self._name(self.adopt(tensor), "x") for tensor in tensors_in(inputs)]
        if all(isinstance(value, torch.Tensor) for value in inputs) and len(set(given)) == len(given):
            parameters = ", ".join(given)
        else:
            parameters = "*inputs"
            self.lines.append(f"[{', '.join(given)}] = tensors(inputs)")
        with self:
            result = body(*inputs)
        self.lines.append(f"return {self.expression(result)}")
        return self.definition(name, parameters)

    def definition(self, name: str, parameters: str = "") -> str:
        return f"def {name}({parameters}):\n" + textwrap.indent("\n".join(self.lines), "    ")

    def expression(self, value: Any) -> str:
        with _disable_current_modes(), torch._C.DisableTorchFunction():
            return self.gathering.expression(value, lambda tensor: self._tensor(self.adopt(tensor)))

    def call(self, callee: str, arguments: Sequence[str]) -> None:
        rows = [""]
        for argument in arguments:
            rows += [""] * bool(rows[-1] and len(rows[-1]) + len(argument) > WIDTH - 6)
            rows[-1] += f" {argument},"
        line = f"{callee}({', '.join(arguments)})"
        self.lines.append(line if len(line) <= WIDTH else "\n".join([f"{callee}(", *(f"   {r}" for r in rows), ")"]))

    def adopt(self, tensor: torch.Tensor) -> View:
        view = super().adopt(tensor)
        self._sizes[view.storage] = tensor.untyped_storage().nbytes()
        return view

    def add(self, step: Step) -> None:
        super().add(step)
        if isinstance(step, Allocate):
            self._allocations[step.storage], self._sizes[step.storage] = step, step.size
        elif isinstance(step, TorchOp):
            named = {key: value for key, value in step.kwargs.items() if IDLE.get(key) != value and value is not None}
            arguments = [
                *map(self._operand_text, step.args),
                *(f"{k}={self._operand_text(v)}" for k, v in named.items()),
            ]
            names = ["_" if self._base(view) else self._name(view, "t") for view in step.results]
            operator = f"torch.ops.aten.{step.name.removesuffix('.default')}"
            if len(names) > 1:
                self.lines.append(f"{', '.join(names)} = tensors({operator}({', '.join(arguments)}))")
            else:
                self.call(operator if names in ([], ["_"]) else f"{names[0]} = {operator}", arguments)

    def _operand_text(self, value: Any) -> str:
        """Of what `operands.encode` wrote."""
        match value:
            case list():
                return f"[{', '.join(map(self._operand_text, value))}]"
            case {"tensor": view}:
                return self._tensor(msgspec.convert(view, View))
            case {"constant": name}:
                return f"torch.{name}"
            case {"device": _}:
                return "DEVICE"
            case {"float": text}:
                return f'float("{text}")'
        return repr(value)

    def _name(self, view: View, prefix: str) -> str:
        if view not in self._variables:
            self._variables[view] = f"{prefix}{sum(name[0] == prefix for name in self._variables.values())}"
        return self._variables[view]

    def _base(self, view: View) -> View | None:
        return next((known for known in self._variables if known.storage == view.storage), None)

    def _tensor(self, view: View) -> str:
        if view in self._variables:
            return self._variables[view]
        base = self._base(view) or self._declare(view)
        text = self._variables[base]
        if base.dtype != view.dtype:
            text = f"{_viewed(text, base, self._whole(base))}.view(torch.{view.dtype})"
            base = self._whole(view)
        return _viewed(text, base, view)

    def _whole(self, view: View) -> View:
        return View(view.storage, view.dtype, (self._sizes[view.storage] // constant_named(view.dtype).itemsize,), (1,))

    def _declare(self, view: View) -> View:
        whole = self._whole(view)
        base = view if _is_dense(view) and (math.prod(view.shape),) == whole.shape else whole
        made = self.storage(base, self._allocations.get(view.storage))
        self.lines.append(f"{self._name(base, 't')} = {made}")
        return base

    def storage(self, view: View, allocation: Allocate | None) -> str:
        """An expression that makes a storage, seen as a dense tensor."""
        if allocation is None:
            raise Unscriptable("it uses a tensor that is neither among its inputs nor made by it")
        if not allocation.contents:
            return f"unwritten({view.shape}, torch.{view.dtype})"
        if allocation.size > MAX_CONSTANT_BYTES:
            raise Unscriptable(f"it copies {allocation.size:,} bytes from the host, which are too many to print")
        with _disable_current_modes(), torch._C.DisableTorchFunction():
            values = torch.frombuffer(bytearray(allocation.contents), dtype=constant_named(view.dtype))
            numbers = self.gathering.expression(values.view(view.shape).tolist())
        return f"torch.tensor({numbers}, dtype=torch.{view.dtype}, device=DEVICE)"


class ShapesOnly(Listing):
    """For a kernel that is only compiled, to which a tensor is no more than its type, size and alignment."""

    def storage(self, view: View, allocation: Allocate | None) -> str:
        return f'torch.empty({view.shape}, dtype=torch.{view.dtype}, device="meta")'


def _is_dense(view: View) -> bool:
    steps = [math.prod(view.shape[axis + 1 :]) for axis in range(len(view.shape))]
    return not view.offset and all(n < 2 or a == b for n, a, b in zip(view.shape, view.strides, steps, strict=True))


def _viewed(text: str, base: View, view: View) -> str:
    """Another window on the storage of `text`, in the plainest words."""
    if base == view:
        return text
    if _is_dense(base) and _is_dense(view) and math.prod(base.shape) == math.prod(view.shape):
        return f"{text}.view({view.shape})"
    old, new = (list(zip(each.shape, each.strides, strict=True)) for each in (base, view))
    if base.offset == view.offset and sorted(old) == sorted(new) and len(set(old)) == len(old):
        return f"{text}.T" if len(old) == 2 else f"{text}.permute{tuple(map(old.index, new))}"
    return f"{text}.as_strided({view.shape}, {view.strides}, {view.offset})"
