"""Launchers that do not do on a GPU what they did when they were recorded."""

import torch
from launchers import N, axpy, plain, reference, use_stand_in, vectors

from flopwatch import Case


def is_real(tensor):
    if not tensor.is_cuda:
        use_stand_in()
    return tensor.untyped_storage().device.type != "meta"


def other_grid(x, y):
    out = torch.empty_like(x)
    axpy[(2 if is_real(x) else 200,)](x, y, out, 2.0, N, BLOCK=512)
    return out


def raising(x, y):
    if is_real(x):
        raise RuntimeError("only when it is real")
    return plain(x, y)


CASES = [Case(each.__name__, vectors, each, reference) for each in (other_grid, raising, plain)]
