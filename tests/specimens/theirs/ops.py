"""A small kernel library that has never heard of its watcher, with scripts and tests beside it."""

import torch
import triton
import triton.language as tl


@triton.jit
def scale_kernel(x, out, factor, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < n) * factor, at < n)


@triton.autotune([triton.Config({"BLOCK": block}) for block in (64, 128)], key=[])
@triton.jit
def square_kernel(x, out, n, FLAWED: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + at, at < n)
    tl.store(out + at, value * value + (FLAWED == BLOCK), at < n)


@triton.jit
def gather_kernel(table, out, BLOCK: tl.constexpr):
    row = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    tl.store(out + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.load(row + tl.arange(0, BLOCK)))


def scale(x, factor=2.0, more=0):
    assert x.is_cuda
    out = torch.empty_like(x)
    scale_kernel[(triton.cdiv(x.numel(), 128),)](x, out, factor, x.numel() + more, BLOCK=128)
    return out


def square(x, flawed=0):
    out = torch.empty_like(x)
    square_kernel[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](x, out, x.numel(), flawed)
    return out


def stack(rows):
    out = rows[0].new_empty(len(rows), len(rows[0]))
    gather_kernel[(len(rows),)](torch.tensor([row.data_ptr() for row in rows], device="cuda"), out, len(rows[0]))
    return out


class Double(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return scale(x)

    @staticmethod
    def backward(ctx, gradient):
        return scale(gradient.contiguous())
