"""One way for the compiler to give up for each case."""

import os
import signal

import torch
import triton
import triton.language as tl
from launchers import plain, reference, vectors
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from flopwatch import Case


@triton.autotune([triton.Config({"FORKED": False}), triton.Config({"FORKED": True}, num_warps=2)], key=[])
@triton.heuristics({"WIDTH": lambda arguments: 64})
@triton.jit
def pick(low, high, out, limit, FORKED: tl.constexpr, WIDTH: tl.constexpr):
    """Triton 3.6.0 cannot join the two pointers on AMD."""
    at = tl.arange(0, WIDTH)
    source = low + at
    if FORKED:  # noqa: SIM102
        if tl.program_id(0) >= limit:
            source = high + (tl.program_id(0) - limit) * WIDTH + at
    tl.store(out + at, tl.load(source))


def picking(x, y):
    out = torch.empty(64, device=x.device)
    pick[(1,)](plain(x, y), y, out, 3)
    return out


@tl.core.builtin
def foreign_intrinsic(value, _semantic=None):
    symbols = {(tl.float32,): ("llvm.nvvm.sqrt.rn.f", tl.float32)}
    return tl.core.extern_elementwise("", "", [value], symbols, True, _semantic=_semantic)


@tl.core.builtin
def segfault(_semantic=None):
    os.kill(os.getpid(), signal.SIGSEGV)


@triton.jit
def broken(x, HOW: tl.constexpr):
    value = tl.load(x + tl.arange(0, 64))
    if HOW == "llvm":
        value = foreign_intrinsic(value)
    elif HOW == "ptxas":
        value = tl.inline_asm_elementwise("nonsense $0, $1;", "=r,r", [value], tl.float32, True, 1)
    elif HOW == "front":
        value += tl.arange(0, 3)
    else:
        segfault()
    tl.store(x + tl.arange(0, 64), value)


def breaking(how):
    def launch(x, y):
        broken[(1,)](x, how)
        return x

    return launch


@gluon.jit
def greedy(x):
    layout: gl.constexpr = gl.BlockedLayout([1], [64], [4], [0])
    slots = gl.allocate_shared_memory(gl.float32, [256, 256], gl.SwizzledSharedLayout(1, 1, 1, [0]))
    gl.store(x + gl.arange(0, 256, layout), slots.index(gl.program_id(0)).load(layout))


def too_much_shared_memory(x, y):
    greedy[(1,)](x)
    return x


CASES = [
    Case("shared", vectors, too_much_shared_memory, reference),
    Case("pass", vectors, picking, lambda x, y: reference(x, y)[:64]),
    *(Case(how, vectors, breaking(how), reference) for how in ("llvm", "ptxas", "front", "segfault")),
]
