"""Cases without a reference, and launchers that work in place."""

import torch
import triton
import triton.language as tl

from flopwatch import Case

N = 1000


@triton.jit
def double(x, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, 2 * tl.load(x + at, at < n), at < n)


def vector(device):
    return torch.randn(N, device=device)


def doubled(x, n=N, size=N):
    out = x.new_empty(size)
    double[(triton.cdiv(N, 256),)](x, out, n, BLOCK=256)
    return out


def is_doubled(outputs, expected, inputs):
    assert expected == [] and torch.equal(outputs[0][:N], 2 * inputs[0])


CASES = [
    Case("right", vector, doubled, baselines={"other": torch.neg}),
    Case("nan", vector, lambda x: doubled(x.log())),
    Case("workspace", vector, lambda x: (doubled(x), doubled(x, size=1024))),
    Case("padded, with a check", vector, lambda x: doubled(x, size=1024), check=is_doubled),
    Case("refused", vector, lambda x: doubled(-x), check=is_doubled),
    Case("short", vector, lambda x: doubled(x, N - 1)),
    Case("second is short", vector, lambda x: (doubled(x), doubled(x, N - 1))),
    Case("sum of short", vector, lambda x: doubled(x, N - 1).sum()),
    Case("past the end", vector, lambda x: doubled(x, size=N - 1)),
]
