"""One way to go wrong for each case, and a sound case after them all."""

import os
import signal

import torch
import triton
import triton.language as tl
from launchers import N, axpy, plain, reference, vectors

from flopwatch import Case


@triton.jit
def far_store(address):
    tl.store(address.to(tl.pointer_type(tl.float32)) + tl.arange(0, 64), 1.0)


@triton.jit
def spin(flag):
    while tl.load(flag, volatile=True) == 0:
        pass


@triton.jit
def wide_dot(a, out):
    rows, depth = tl.arange(0, 64), tl.arange(0, 2048)
    tile = tl.load(a + rows[:, None] * 2048 + depth[None, :])
    tl.store(out + rows[:, None] * 64 + rows[None, :], tl.dot(tile, tile.T))


def raises(x, y):
    raise ValueError("no such [bold]shape[/bold]")


def crashes(x, y):
    os.kill(os.getpid(), signal.SIGSEGV)


def unwritten(x, y):
    out = torch.empty_like(x)
    axpy[(1,)](x, y, out, 2.0, N, BLOCK=512)
    return out


def faults(x, y):
    out = plain(x, y)
    far_store[(1,)](5 << 44)
    return out


def hangs(x, y):
    spin[(1,)](torch.zeros(1, dtype=torch.int32, device=x.device))
    return plain(x, y)


def too_much_shared_memory(x, y):
    out = torch.empty(64, 64, device=x.device)
    wide_dot[(1,)](torch.zeros(64, 2048, dtype=torch.float16, device=x.device), out, num_warps=8)
    return out


CASES = [
    *(Case(f.__name__, vectors, f, reference) for f in (raises, crashes, unwritten, faults, hangs)),
    Case("shared", vectors, too_much_shared_memory, reference),
    Case("off", vectors, lambda x, y: plain(x, y, 2.01), reference),
    Case("sound", vectors, plain, reference, baselines={"broken": raises, "off": torch.add, "torch": reference}),
]
