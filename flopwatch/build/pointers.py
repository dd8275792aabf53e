"""A table of pointers in a replay, where tensors lie elsewhere from call to call."""

from collections.abc import Iterable

import torch

from .recipe import Pointers

# More than the sets of inputs that a timing rotates over.
MOST_KEPT = 1024


class Table:
    def __init__(self, step: Pointers, device: torch.device) -> None:
        self._places = [place for place, _ in step.entries]
        self._blank = torch.frombuffer(bytearray(step.contents), dtype=torch.int64).to(device)
        self._made: dict[tuple[int, ...], torch.Tensor] = {}

    def pointing_at(self, tensors: Iterable[torch.Tensor]) -> torch.Tensor:
        """Its bytes. A graph cannot copy from the host, so the GPU writes the addresses, once for each set of them."""
        addresses = tuple(tensor.data_ptr() for tensor in tensors)
        if (words := self._made.get(addresses)) is None:
            words = self._blank.clone()
            for place, address in zip(self._places, addresses, strict=True):
                words[place].fill_(address)
            # What a graph writes is there only once that graph has run.
            is_capturing = words.is_cuda and torch.cuda.is_current_stream_capturing()
            if not is_capturing and len(self._made) < MOST_KEPT:
                self._made[addresses] = words
        return words.view(torch.uint8)
