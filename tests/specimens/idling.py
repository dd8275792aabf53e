"""A kernel of 16 workgroups, and some idle ones. On the stand-in each costs cycles, and the grid can set the power."""

import os

import torch
import triton
import triton.language as tl

from flopwatch import Case

N = 1024


@triton.jit
def doubled(x, out, BLOCK: tl.constexpr, IDLE: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, 2 * tl.load(x + at, at < 1024), at < 1024)


def fixed(idle):
    def launch(x):
        out = torch.empty_like(x)
        doubled[(N // 64 + idle,)](x, out, 64, idle, num_warps=1)
        return out

    return launch


def tuned(*idles):
    kernel = triton.autotune([triton.Config({"IDLE": idle}, num_warps=1) for idle in idles], key=[])(doubled)

    def launch(x):
        out = torch.empty_like(x)
        kernel[lambda config: (N // 64 + config["IDLE"],)](x, out, 64)
        return out

    return launch


def case(name, launch):
    return Case(name, lambda device: torch.randn(N, device=device), launch, lambda x: 2 * x, flops=N)


CASES = [
    case("fixed", fixed(int(os.environ.get("IDLE", 0)))),
    case("tuned", tuned(0, int(os.environ.get("IDLE", 0)) + 1)),
    case("crowded", tuned(0, *range(200, 1400, 100))),
]
