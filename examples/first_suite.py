"""A whole suite. Try `flopwatch run --suite examples/first_suite.py --results local-results`."""

import torch
import triton
import triton.language as tl

from flopwatch import Case

N = 1 << 26


@triton.jit
def saxpy(x, y, out, alpha, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, alpha * tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)


def launch(x, y):
    out = torch.empty_like(x)
    saxpy[(triton.cdiv(len(x), 1024),)](x, y, out, 2.0, len(x), BLOCK=1024)
    return out


CASES = [
    Case(
        name=f"saxpy/fp32/{N}",
        inputs=lambda device: (torch.randn(N, device=device), torch.randn(N, device=device)),
        small_inputs=lambda device: (torch.randn(4096, device=device), torch.randn(4096, device=device)),
        launch=launch,
        reference=lambda x, y: 2 * x + y,
        flops=2 * N,
        bytes_moved=12 * N,
        baselines={"torch": lambda x, y: torch.add(y, x, alpha=2)},
    )
]
