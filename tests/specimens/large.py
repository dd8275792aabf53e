"""Launches that are too large to run with values. Those under bad/ are right on their small inputs."""

from functools import partial

import torch
import triton
import triton.language as tl

from flopwatch import Case

B = tl.constexpr(1024)


@triton.jit
def double(x, out, n, MASKED: tl.constexpr):
    at = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(out + at, 2 * tl.load(x + at, (at < n) | (not MASKED)), at < n)


@triton.jit
def long_sum(x, out, trips):
    total, start = tl.zeros((B,), tl.float32), 0
    for _ in range(trips):
        total += tl.load(x + start + tl.arange(0, B))
        start += B
    tl.store(out + tl.arange(0, B), total)


@triton.jit
def gather(x, table, out):
    at = tl.arange(0, B)
    tl.store(out + tl.program_id(0) * B + at, tl.load(x + tl.load(table + tl.program_id(0)) * B + at))


@triton.jit
def in_place_shift(x, n):
    at = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(x + at, tl.load(x + (at + B) % n))


def shift(x):
    in_place_shift[(len(x) // B.value,)](x, len(x))
    return x


def vector(size):
    return lambda device: torch.randn(size, device=device)


def doubling(name, n, masked=True, most_groups=1 << 30, make=torch.empty_like, then=lambda out: out, small=4096):
    def launch(x):
        out = make(x)
        double[(min(triton.cdiv(len(x), B.value), most_groups),)](x, out, len(x), masked)
        return then(out)

    return Case(name, vector(n), launch, lambda x: then(2 * x), small_inputs=vector(small))


def summing(name, rows, extra_trips=0):
    def launch(x):
        out = torch.empty_like(x[0])
        long_sum[(1,)](x, out, len(x) + extra_trips * (len(x) == rows))
        return out

    def small_inputs(device):
        return torch.randn(16, B.value, device=device)

    return Case(
        name,
        lambda device: torch.randn(rows, B.value, device=device),
        launch,
        lambda x: x.sum(0),
        small_inputs=small_inputs,
    )


def gathering(name, last_page):
    def launch(x, table):
        out = x.new_empty(len(table), B.value)
        gather[(len(table),)](x, table, out)
        return out

    def inputs(pages, last, device):
        return torch.randn(pages, B.value, device=device), torch.arange(
            last - 63, last + 1, dtype=torch.int32, device=device
        )

    return Case(
        name,
        partial(inputs, 1 << 18, last_page),
        launch,
        lambda x, table: x[table],
        small_inputs=partial(inputs, 64, 63),
    )


CASES = [
    doubling("good/ragged", (1 << 25) + 16),
    doubling("bad/unmasked_edge", (1 << 25) + 16, masked=False),
    doubling("bad/capped_grid", 1 << 25, most_groups=304),
    doubling("bad/capped_grid_on_zeros", (1 << 23) + 1024, most_groups=304, make=torch.zeros_like),
    doubling("bad/capped_grid_before_torch", (1 << 23) + 1024, most_groups=304, then=torch.neg),
    doubling("good/other_code", 4096, small=2049),
    summing("good/long_loop", 1 << 18),
    summing("bad/trips_beyond_the_end", 1 << 18, extra_trips=16),
    Case("bad/race_between_workgroups", vector(17 << 20), shift, lambda x: x.roll(-B.value), small_inputs=vector(1024)),
    gathering("good/page_table", (1 << 18) - 1),
    gathering("bad/page_beyond_the_end", 1 << 18),
    gathering("bad/page_before_the_start", 62),
]
