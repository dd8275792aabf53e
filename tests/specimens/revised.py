"""Cases without a reference, which change when REVISED does. Those from `scaled` on then give other outputs."""

import torch
import triton
import triton.language as tl

from flopwatch import Case

REVISED = False
ROWS, COLUMNS = 8, 256


@triton.jit
def row_sums(x, out, scale, n, BLOCK: tl.constexpr):
    total = tl.zeros([BLOCK], tl.float32)
    for start in range(0, n, BLOCK):
        total += tl.load(x + tl.program_id(0) * n + start + tl.arange(0, BLOCK))
    tl.store(out + tl.program_id(0), scale * tl.sum(total))


# A block of 512 takes in the next row too.
tuned_sums = triton.autotune([triton.Config({"BLOCK": n}) for n in (64, 512 if REVISED else 128)], key=[])(row_sums)


def rows(device):
    return torch.randn(ROWS, COLUMNS, device=device)


def sums(x, scale=1.0):
    out = x.new_empty(len(x))
    row_sums[(len(x),)](x, out, scale, x.shape[1], BLOCK=128 if REVISED else 64)
    return out


def centred(device):
    x = rows(device)
    return x - x.mean(1, keepdim=True)


def tuned(x):
    out = x.new_empty(ROWS - 1)
    tuned_sums[(ROWS - 1,)](x, out, 1.0, COLUMNS)
    return out


CASES = [
    Case("reordered", rows, lambda x: sums(x + torch.rand_like(x))),
    Case("cancelling", centred, sums),
    Case("other inputs", lambda device: rows(device) + REVISED, sums),
    Case("scaled", rows, lambda x: sums(x, 1.02 if REVISED else 1.0)),
    Case("tuned", rows, tuned),
]
