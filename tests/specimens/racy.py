"""Kernels whose waves or workgroups share memory. Those under bad/ race, whatever values a given order leaves."""

import torch
import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.amd.cdna4 import async_copy

from flopwatch import Case

B = tl.constexpr(256)
GROUPS = 8


@triton.jit
def shift(x, spare, out, BARRIER: tl.constexpr):
    at = tl.arange(0, B)
    tl.store(spare + at, tl.load(x + at))
    if BARRIER:
        tl.debug_barrier()
    tl.store(out + at, tl.load(spare + tl.maximum(at - 64, 0)))


@triton.jit
def overwrite_after_reading(x, spare, out, BARRIER: tl.constexpr):
    at = tl.arange(0, B)
    tl.store(out + at, tl.load(x + tl.maximum(at - 64, 0)))
    if BARRIER:
        tl.debug_barrier()
    tl.store(x + at, tl.full((B,), 7.0, tl.float32))


@triton.jit
def all_write_one_place(x, spare, out, SAME: tl.constexpr):
    at = tl.arange(0, B)
    tl.store(spare + at, tl.load(x + at + (0 if SAME else tl.program_id(0) * B)))
    if SAME:
        tl.debug_barrier()
        tl.store(out + at, tl.load(spare + tl.maximum(at - 64, 0)))
    else:
        tl.store(out + at, tl.load(x + tl.maximum(at - 64, 0)))


@triton.jit
def in_place(x, out, TILE: tl.constexpr, ALL_USE_IT: tl.constexpr):
    """With a small tile, or a scalar, every wave loads what only one stores."""
    at = tl.arange(0, B)
    if ALL_USE_IT:
        first = tl.load(x)
        tl.store(x, first + 1)
        tl.store(out + at, first + tl.zeros((B,), tl.float32))
    else:
        tl.store(x + tl.arange(0, TILE), 2 * tl.load(x + tl.arange(0, TILE)))


@triton.jit
def locked_sum(x, lock, out, LOCKS: tl.constexpr):
    at, mine = tl.arange(0, B), lock + tl.program_id(0) % LOCKS
    while tl.atomic_cas(mine, 0, 1) == 1:
        pass
    tl.store(out + at, tl.load(out + at) + tl.load(x + tl.program_id(0) * B + at))
    tl.debug_barrier()
    tl.atomic_xchg(mine, 0)


@triton.jit
def last_one_sums(x, state, out, parts, COUNTS: tl.constexpr):
    at = tl.arange(0, B)
    tl.store(parts + tl.program_id(0) * B + at, tl.load(x + tl.program_id(0) * B + at))
    tl.debug_barrier()
    if (tl.atomic_add(state, 1) if COUNTS else tl.program_id(0)) == tl.num_programs(0) - 1:
        tl.store(out + at, tl.sum(tl.load(parts + tl.arange(0, 8)[:, None] * B + at[None, :]), 0))


@triton.jit
def handed_down(x, flags, out):
    """Each workgroup waits for the next, so none can finish unless all run at once."""
    at, me = tl.arange(0, B), tl.program_id(0)
    if me < tl.num_programs(0) - 1:
        while tl.load(flags + me + 1, cache_modifier=".cv", volatile=True) != 1:
            pass
    tl.store(out + at, tl.load(out + at) + tl.load(x + me * B + at))
    tl.debug_barrier()
    tl.store(flags + me, 1, cache_modifier=".wt")


@triton.jit
def atomic_sum(x, state, out, CLEARS: tl.constexpr):
    at = tl.arange(0, B)
    if CLEARS and tl.program_id(0) == 0:
        tl.store(out + at, tl.load(x + at))
    else:
        tl.atomic_add(out + at, tl.load(x + tl.program_id(0) * B + at))


@gluon.jit
def through_lds(x, state, out, WAITS: gl.constexpr):
    """Sums rows through one slot of LDS. Each wave reads what another has copied."""
    COPY: gl.constexpr = gl.BlockedLayout([1, 1], [1, 64], [4, 1], [1, 0])
    READ: gl.constexpr = gl.BlockedLayout([1, 1], [4, 16], [1, 4], [1, 0])
    slot = gl.allocate_shared_memory(gl.float32, [4, 64], gl.SwizzledSharedLayout(1, 1, 1, [1, 0]))
    total = gl.zeros([4, 64], gl.float32, READ)
    for row in gl.static_range(8):
        async_copy.buffer_load_to_shared(slot, x + row * B, _offsets(COPY))
        async_copy.commit_group()
        if WAITS:
            async_copy.wait_group(0)
        gl.barrier()
        total += async_copy.load_shared_relaxed(slot, READ)
        gl.barrier()
    gl.store(out + _offsets(READ), total)


@gluon.jit
def _offsets(LAYOUT: gl.constexpr):
    return (
        gl.arange(0, 4, gl.SliceLayout(1, LAYOUT))[:, None] * 64 + gl.arange(0, 64, gl.SliceLayout(0, LAYOUT))[None, :]
    )


def rows(device):
    return torch.randn(GROUPS, B.value, device=device)


def shifting(name, kernel, groups, *options, **fields):
    def launch(x):
        out = torch.empty_like(x[0])
        kernel[(groups,)](x.clone(), torch.empty_like(out), out, *options)
        return out

    return Case(
        name, rows, launch, lambda x: x[0, (torch.arange(B.value, device=x.device) - 64).clamp(min=0)], **fields
    )


def updating(name, tile, all_use_it):
    def launch(x):
        x, out = x.clone(), torch.empty_like(x[0])
        in_place[(1,)](x, out, tile, all_use_it)
        return out if all_use_it else x[0, :tile]

    return Case(name, rows, launch, lambda x: x[0, :1].repeat(B.value) if all_use_it else 2 * x[0, :tile])


def summing(name, kernel, *options, groups=GROUPS, with_parts=False):
    def launch(x):
        out, state = torch.zeros_like(x[0]), torch.zeros(GROUPS, dtype=torch.int32, device=x.device)
        kernel[(groups,)](x, state, out, *[torch.empty_like(x)] * with_parts, *options)
        return out

    return Case(name, rows, launch, lambda x: x.sum(0))


CASES = [
    shifting("good/read_after_barrier", shift, 1, True),
    shifting("bad/read_without_barrier", shift, 1, False),
    shifting("good/opted_out", shift, 1, False, check_races=False),
    shifting("good/write_after_barrier", overwrite_after_reading, 1, True),
    shifting("bad/write_without_barrier", overwrite_after_reading, 1, False),
    shifting("good/equal_values", all_write_one_place, GROUPS, True),
    shifting("bad/different_values", all_write_one_place, GROUPS, False),
    updating("good/small_tile_in_place", 64, False),
    updating("good/half_tile_in_place", 128, False),
    updating("bad/scalar_that_every_wave_uses", 1, True),
    summing("good/lock", locked_sum, 1),
    summing("bad/two_locks", locked_sum, 2),
    summing("good/counter", last_one_sums, True, with_parts=True),
    summing("bad/no_counter", last_one_sums, False, with_parts=True),
    summing("good/flags", handed_down),
    summing("good/atomics", atomic_sum, False),
    summing("bad/store_among_atomics", atomic_sum, True),
    summing("good/lds", through_lds, True, groups=1),
    summing("bad/copy_not_waited_for", through_lds, False, groups=1),
]
