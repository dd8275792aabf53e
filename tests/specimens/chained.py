"""Launchers that make a 16-bit tensor, and an output that may or may not be made from it."""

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


def factors(device):
    return [torch.randn(rows, 64, device=device).bfloat16() for rows in (25, 40)]


def softmax_of_logits(a, b, scale=1):
    """The rounding of the logits leaves errors of several percent."""
    return doubled((a @ b.T).flatten()).float().mul(scale).view(25, 40).softmax(1)


def exact_softmax(a, b):
    return (2 * a.float() @ b.T.float()).softmax(1)


CASES = [
    Case("from", vector, from_the_narrow_one, reference),
    Case("beside", vector, beside_the_narrow_one, reference),
    Case("logits", factors, softmax_of_logits, exact_softmax),
    Case("other logits", factors, lambda a, b: softmax_of_logits(a, b, 0.7), exact_softmax),
]
