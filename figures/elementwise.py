"""A suite of one elementwise kernel with 2^23 elements, for `emulator`."""

import torch
import triton
import triton.language as tl

from flopwatch import Case

ELEMENTS, BLOCK = 2**23, tl.constexpr(1024)


@triton.jit
def gate(x: tl.tensor, y: tl.tensor, out: tl.tensor, count: tl.tensor) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < count
    tl.store(out + at, tl.sigmoid(tl.load(x + at, inside)) * tl.load(y + at, inside), inside)


def launch(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(x)
    gate[(triton.cdiv(len(x), BLOCK.value),)](x, y, out, len(x))
    return out


def inputs(device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.randn(ELEMENTS, device=device), torch.randn(ELEMENTS, device=device)


CASES = [Case("elementwise", inputs, launch, lambda x, y: x.sigmoid() * y)]
