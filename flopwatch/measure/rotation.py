"""Copies of a case's inputs, so that calls do not find them in the cache."""

import copy
from typing import Any

from ..suites.tensors import tensors_in

Inputs = tuple[Any, ...]


class Rotation:
    """Copies of one set of inputs. The values are equal, because power, and so speed, depends on them."""

    def __init__(self, inputs: Inputs) -> None:
        self._original = inputs
        self._sets: list[Inputs] = []

    def fresh(self) -> Inputs:
        """A copy that no kernel has written to."""
        tensors = tensors_in(self._original)
        copies = dict(zip(map(id, tensors), copy.deepcopy([tensor.detach() for tensor in tensors]), strict=True))
        for tensor in tensors:
            copies[id(tensor)].requires_grad_(tensor.requires_grad)
        return _with_tensors(self._original, copies)

    def sets(self, count: int) -> list[Inputs]:
        self._sets += [self.fresh() for _ in range(count - len(self._sets))]
        return self._sets[:count]


def _with_tensors(value: Any, copies: dict[int, Any]) -> Any:
    if id(value) in copies:
        return copies[id(value)]
    if isinstance(value, dict):
        return type(value)((key, _with_tensors(item, copies)) for key, item in value.items())
    if isinstance(value, list | tuple):
        items = [_with_tensors(item, copies) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    return value
