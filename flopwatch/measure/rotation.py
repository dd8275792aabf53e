"""Copies of a case's inputs, so that calls do not find them in the cache."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch

from ..suites.captured.script_cases import ScriptCalls
from ..suites.tensors import tensors_in


class Inputs(tuple[Any, ...]):
    """One copy of a case's inputs."""

    @cached_property
    def kept(self) -> dict[str, "Inputs"]:
        """The copies of each set-up's tensors that go with it."""
        return {}


class Rotation:
    """Copies of one set of inputs. The values are equal, because power, and so speed, depends on them."""

    def __init__(self, inputs: Sequence[Any]) -> None:
        self._original = Inputs(inputs)
        self._sets: list[Inputs] = []

    def fresh(self) -> Inputs:
        """A copy that no kernel has written to."""
        tensors = tensors_in(self._original)
        copies = dict(zip(map(id, tensors), copy.deepcopy([tensor.detach() for tensor in tensors]), strict=True))
        for tensor in tensors:
            kind = torch.nn.Parameter if isinstance(tensor, torch.nn.Parameter) else torch.Tensor.requires_grad_
            copies[id(tensor)] = kind(copies[id(tensor)], tensor.requires_grad)
        return _with_tensors(self._original, copies)

    def sets(self, count: int) -> list[Inputs]:
        self._sets += [self.fresh() for _ in range(count - len(self._sets))]
        return self._sets[:count]


def _with_tensors(value: Any, copies: dict[int, Any]) -> Any:
    if id(value) in copies:
        return copies[id(value)]
    if isinstance(value, ScriptCalls):
        return value.another()
    if isinstance(value, torch.nn.Module):
        return copy.deepcopy(value, dict(copies))
    if isinstance(value, dict):
        return type(value)((key, _with_tensors(item, copies)) for key, item in value.items())
    if isinstance(value, list | tuple):
        items = [_with_tensors(item, copies) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    return value
