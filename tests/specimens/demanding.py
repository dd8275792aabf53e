"""Launches that ask more of a driver than a grid and some pointers. All are right but `stray`, which faults."""

import os
from functools import partial

import launchers
import torch
import triton
import triton.language as tl

from flopwatch import Case

SIDE, TILE = 256, 128
LONG = 1 << 24


@triton.jit
def product(a, b, c, SIDE: tl.constexpr, TILE: tl.constexpr):
    rows, columns = tl.program_id(0) * TILE + tl.arange(0, TILE), tl.program_id(1) * TILE + tl.arange(0, TILE)
    k, total = tl.arange(0, 64), tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, SIDE, 64):
        left = tl.load(a + rows[:, None] * SIDE + start + k[None, :])
        total = tl.dot(left, tl.load(b + (start + k[:, None]) * SIDE + columns[None, :]), total)
    tl.store(c + rows[:, None] * SIDE + columns[None, :], total)


@triton.jit
def store_at(address):
    tl.store(address.to(tl.pointer_type(tl.float32)), 1.0)


def matrices(device):
    """Small whole numbers, whose products are exact."""
    return [torch.randint(-3, 4, (SIDE, SIDE), device=device).half() for _ in range(2)]


def multiply(a, b, **options):
    c = torch.empty(SIDE, SIDE, device=a.device)
    product[SIDE // TILE, SIDE // TILE](a, b, c, SIDE, TILE, **options)
    return c


def add(x, y, **options):
    out = torch.empty_like(x)
    launchers.axpy[(triton.cdiv(len(x), 512),)](x, y, out, 2.0, len(x), BLOCK=512, **options)
    return out


def stray(x, y):
    store_at[(1,)](1 << 42)
    return torch.empty_like(x)


def fragile(x, y):
    if torch.cuda.is_current_stream_capturing():
        os.abort()
    return launchers.reference(x, y)


def on_sm90(name, **options):
    return Case(name, matrices, partial(multiply, **options), lambda a, b: a.float() @ b.float(), targets=["sm90"])


CASES = [
    *(case for case in launchers.CASES if case.name in ("plain", "between") or "descriptors" in case.name),
    on_sm90("large_shared", num_stages=3),
    on_sm90("cluster", num_ctas=2),
    Case("dependent", launchers.vectors, partial(add, launch_pdl=True), launchers.reference, targets=["sm90"]),
    Case("cooperative", launchers.vectors, partial(add, launch_cooperative_grid=True), launchers.reference),
    Case(
        "long",
        lambda device: [torch.randn(LONG, device=device) for _ in range(2)],
        add,
        launchers.reference,
        bytes_moved=12 * LONG,
        baselines={"torch": lambda x, y: torch.add(y, x, alpha=2)},
    ),
    Case("fragile", launchers.vectors, add, launchers.reference, baselines={"torch": fragile}),
    Case("stray", launchers.vectors, stray, launchers.reference),
]
