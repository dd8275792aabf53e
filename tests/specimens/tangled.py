"""Right cases whose source is hard to take out of its modules, and two that are wrong."""

import enum
import math
import random
from collections import namedtuple
from fractions import Fraction
from functools import partial

import launchers
import torch
import triton
import triton.language as tl
from launchers import axpy as imported_axpy

from flopwatch import Case, lazy

Gain = namedtuple("Gain", "factor shift")
TWO = tl.constexpr(2.0)
GAINS = {}
GAINS["double"] = Gain(2.0, 0.0)

if math.pi > 3:

    @triton.jit
    def times(value, factor=TWO):
        return value * factor  # Größe

else:

    @triton.jit
    def times(value, factor=TWO):
        return value


class Sign(enum.IntEnum):
    PLUS = 1


def make_axpy(block):
    BLOCK = tl.constexpr(block)

    @triton.jit(do_not_specialize=["n"])
    def axpy(x, y, out, n, SCALE: tl.constexpr, TYPE: tl.constexpr):
        """Has the name of another kernel, and a variable with the name of a function."""
        times = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(
            out + times, (SCALE(tl.load(x + times, times < n)) + tl.load(y + times, times < n)).to(TYPE), times < n
        )

    return axpy


def namesakes(nest, n):
    x, y = nest["x"], nest["y"][0]
    between, out = torch.empty_like(x), torch.empty(n, 2, device=x.device)[:, 0].contiguous()
    make_axpy(256)[(triton.cdiv(n, 256),)](x, torch.zeros_like(y), between, n, times, tl.float32)
    imported_axpy[(1,)](between, y, out, 1.0, n, BLOCK=1024)
    return {"sum": out, "bits": x.view(torch.int32)[1:]}


def nested_inputs(n, device):
    return {"x": torch.randn(n, device=device) * random.uniform(1, 2), "y": [torch.randn(n, device=device)]}, n


def nested_reference(nest, n, gain="double"):
    vectors = nest["x"] * GAINS[gain].factor * Sign.PLUS + nest["y"][0]
    return vectors, nest["x"].view(torch.int32)[1 : launchers.N]


def precompiled(x, y):
    out = torch.empty_like(x)
    compiled = imported_axpy.warmup(x, y, out, 2.0, len(x), BLOCK=512, num_warps=2, grid=(1,))
    compiled[(2, 1, 1)](x, y, out, 2.0, len(x), 512)
    return out


class Opaque:
    """An object that no expression makes again."""

    def __init__(self):
        self.factor = Fraction(2)

    def inputs(self, device):
        x, y = launchers.vectors(device)
        return x, y.sort().values + torch.tensor([0.5], device=device)

    def __call__(self, x, y):
        return float(self.factor) * x + y


def masked(x, y, alpha=2.0):
    return torch.where(y > 0, launchers.plain(x, y, alpha), -1e9)


def masked_reference(x, y):
    return (2 * x + y).masked_fill(y <= 0, -1e9)


@triton.jit
def finite(x, out, n):
    at = tl.arange(0, 1024)
    tl.store(out + at, tl.abs(tl.load(x + at, at < n)) < 1e9, at < n)


def are_finite(n, x, y):
    out = torch.empty_like(x, dtype=torch.bool)
    finite[(1,)](x, out, n)
    return out


def signs_agree(outputs, expected, inputs):
    assert len(inputs) == 2 and ((outputs[0] > 0) == (expected[0] > 0)).float().mean() > 0.9


CASES = [
    Case("namesakes", partial(nested_inputs, launchers.N), namesakes, nested_reference),
    Case("precompiled", launchers.vectors, precompiled, lazy("launchers:reference")),
    Case("opaque", Opaque().inputs, launchers.plain, Opaque()),
    Case(
        "own check", launchers.vectors, lambda x, y: 3 * launchers.plain(x, y), launchers.reference, check=signs_agree
    ),
    Case("flags", launchers.vectors, partial(are_finite, launchers.N), lambda x, y: x.isfinite()),
    Case("flags unwritten", launchers.vectors, partial(are_finite, 500), lambda x, y: x.isfinite()),
    Case("masked", launchers.vectors, masked, masked_reference),
    Case("masked and off", launchers.vectors, partial(masked, alpha=2.01), masked_reference),
]
