"""The addresses that a launcher has asked for, so that they are known again in a table or an argument."""

from bisect import bisect_right, insort

import torch
from torch.utils._python_dispatch import _disable_current_modes

from ...suites.tensors import storage_bytes

# A meta tensor has no address, so each is given one that no ordinary number is likely to equal.
FIRST_MADE_UP, MADE_UP_SPACING = 0x5EED << 48, 1 << 40


class Addresses:
    def __init__(self) -> None:
        # Each storage as bytes, by its address.
        self.storages: dict[int, torch.Tensor] = {}
        self._starts: list[int] = []
        self._by_identity: dict[int, int] = {}

    def of(self, tensor: torch.Tensor) -> int:
        storage = tensor.untyped_storage()
        if storage._cdata not in self._by_identity:
            start = FIRST_MADE_UP + len(self._starts) * MADE_UP_SPACING if tensor.is_meta else storage.data_ptr()
            self._by_identity[storage._cdata], self.storages[start] = start, storage_bytes(tensor)
            insort(self._starts, start)
        return self._by_identity[storage._cdata] + tensor.storage_offset() * tensor.element_size()

    def at(self, address: int) -> torch.Tensor | None:
        """The bytes from there to the end of their storage, if it is one of these addresses."""
        if not (place := bisect_right(self._starts, address)):
            return None
        offset = address - (start := self._starts[place - 1])
        with torch._C.DisableTorchFunction(), _disable_current_modes():
            return self.storages[start][offset:] if offset <= len(self.storages[start]) else None
