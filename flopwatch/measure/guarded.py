"""A replay for checking on the GPU, where a stray store does not fault unless it leaves the allocator's block."""

from collections.abc import Sequence
from typing import Any

import torch

from ..build.replay import Replay

GUARD_BYTES = 4096


class GuardedReplay(Replay):
    """Poisons each buffer that the launcher leaves uninitialised, and some bytes past its end."""

    def run(self, inputs: Sequence[Any], poison: int) -> tuple[list[torch.Tensor], str | None]:
        """The outputs, and a fault if it wrote past a buffer."""
        self._poison, self._guards = poison, list[tuple[int, torch.Tensor]]()
        outputs = self(inputs)
        sizes = [size for size, guard in self._guards if (guard != poison).any()]
        self._guards.clear()
        fault = f"It writes past the end of a buffer of {sizes[0]:,} bytes. Is a mask missing?" if sizes else None
        return outputs, fault

    def _allocate(self, size: int) -> torch.Tensor:
        storage = torch.full((size + GUARD_BYTES,), self._poison, dtype=torch.uint8, device=self.device)
        self._guards.append((size, storage[size:]))
        return storage[:size]
