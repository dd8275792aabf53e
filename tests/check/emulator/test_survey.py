"""A survey must reach the addresses that a run with values does, though it leaves out most instructions and trips."""

import struct
from collections import defaultdict

import numpy as np
import pytest
import triton
import triton.language as tl
from hypothesis import given, settings
from hypothesis import strategies as st

from flopwatch.check.emulator import AddressRoute, Dispatch, Fault, Memory, Program, Region, Route
from flopwatch.check.emulator.skipping import LoopSkipper
from tests.build.code.specimens import build

ELEMENTS = 1 << 14
MIDDLE = tl.constexpr(ELEMENTS // 2)
SIGNATURE = {"x": "*fp32", "out": "*fp32", "stride": "i32", "step": "i32"}


@triton.jit
def walk(x, out, stride, step, k, SHAPE: tl.constexpr):
    """Where it stores depends on where its loop ended."""
    lanes, total, at = tl.arange(0, 128), tl.zeros((128,), tl.float32), MIDDLE + 0 * k
    for trip in range(0, k + tl.program_id(0), step):
        if SHAPE == "masked":
            total += tl.load(x + at + lanes, trip + lanes < k, other=1.0)
        else:
            total += tl.load(x + at + lanes)
        at = (at + stride) & 0x1FFF if SHAPE == "wrapping" else at + (trip if SHAPE == "quadratic" else stride)
        if SHAPE == "branching" and trip == 40:
            at += 256
    tl.store(out + (at & 0xFFF) + lanes + 8192 * tl.program_id(0), tl.exp(total) / tl.sum(total))


class Watched(Memory):
    def __init__(self):
        super().__init__()
        self.reached = defaultdict(set)

    def locate(self, *access):
        reaches = super().locate(*access)
        for reach in reaches:
            self.reached[reach.region.name] |= set(reach.offsets.tolist())
        return reaches


@pytest.fixture(scope="module", params=["plain", "masked", "wrapping", "quadratic", "branching"])
def routes(request):
    kernel = build(walk, "gfx950", SIGNATURE, {"num_warps": 2}, aligned=False, SHAPE=request.param).kernel
    program = Program(kernel.asm["amdgcn"], kernel.asm["hsaco"], "walk")
    return request.param, Route(program), AddressRoute(program), kernel.metadata.shared


def run(route, shared, numbers, skips=False):
    memory = Watched()
    bases = [memory.map(Region.of(name, np.zeros(4 * ELEMENTS, np.uint8), True)).base for name in ("x", "out")]
    arguments = [
        *(struct.pack("q", base) for base in bases),
        *(struct.pack("i", n) for n in numbers),
        bytes(8),
        bytes(8),
    ]
    skipper = LoopSkipper(route.code, lambda trip, trips: True) if skips else None
    dispatch = Dispatch(route, memory, (2, 1, 1), 128, shared, arguments, skipper=skipper)
    try:
        dispatch.run(np.arange(2))
    except Fault:
        return None, dispatch.tally
    return (memory.reached["x"], memory.reached["out"]), dispatch.tally


@settings(max_examples=25)
@given(st.integers(-150, 150), st.integers(1, 3), st.integers(0, 120))
def test_it_reaches_the_same_addresses_and_the_same_faults(routes, stride, step, k):
    _, whole, addresses, shared = routes
    expected, _ = run(whole, shared, (stride, step, k))
    assert run(addresses, shared, (stride, step, k))[0] == expected
    skipping, _ = run(addresses, shared, (stride, step, k), skips=True)
    assert skipping == expected or (skipping[0] < expected[0] and skipping[1] == expected[1])


def test_it_skips_only_loops_that_advance_by_constants(routes):
    shape, _, addresses, shared = routes
    assert run(addresses, shared, (3, 1, 100), skips=True)[1].skipped_trips == (shape not in ("wrapping", "quadratic"))
