"""Launchers with a 16-bit output and a finer one, which may or may not be made from it."""

import torch
from unreferenced import N, doubled

from flopwatch import Case


def vector(device):
    return torch.randn(N, device=device).bfloat16()


def from_the_narrow_one(x):
    narrow = doubled(x * 0.3)
    return narrow, narrow.float()


def beside_the_narrow_one(x):
    return doubled(x * 0.3), doubled(x.float() * 0.3005)


def reference(x):
    return (x.float() * 0.6,) * 2


CASES = [Case("from", vector, from_the_narrow_one, reference), Case("beside", vector, beside_the_narrow_one, reference)]
