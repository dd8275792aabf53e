"""The suite that the files beside it were made from."""

import torch
import triton
import triton.language as tl

from flopwatch import Case


@triton.jit
def gemm(A, B, C, K, REPEAT: tl.constexpr = 1):
    m, n, k = tl.arange(0, 64), tl.arange(0, 64), tl.arange(0, 32)
    for _ in range(REPEAT):
        total = tl.zeros((64, 64), tl.float32)
        for start in range(0, K, 32):
            a = tl.load(A + m[:, None] * K + start + k[None, :])
            total = tl.dot(a, tl.load(B + n[None, :] * K + start + k[:, None]), total)
        tl.store(C + m[:, None] * 64 + n[None, :], total)


@triton.autotune([triton.Config({"BLOCK": block}) for block in (256, 1024)], key=["n"])
@triton.jit
def scale(x, out, factor, n, BLOCK: tl.constexpr, REPEAT: tl.constexpr = 1):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, factor * tl.load(x + at, at < n), at < n)


def multiply(a, b):
    c = torch.empty(64, 64, device=a.device)
    gemm[(1,)](a, b, c, a.shape[1], num_stages=1)
    return c


def triple(x):
    out = torch.empty_like(x)
    scale[lambda meta: (triton.cdiv(len(x), meta["BLOCK"]),)](x, out, 3.0, len(x))
    return out + torch.tensor([1.0], device=x.device)


def product(a, b):
    return a.float() @ b.float().T


CASES = [
    Case(
        "gemm/fp16/64",
        lambda device: [torch.randn(64, 256, device=device).half() for _ in "ab"],
        multiply,
        product,
        flops=2 * 64 * 64 * 256,
        baselines={"torch": product},
    ),
    Case(
        "scale/fp32/4096",
        lambda device: torch.randn(4096, device=device),
        triple,
        lambda x: 3 * x + 1,
        bytes_moved=8 * 4096,
        small_inputs=lambda device: torch.randn(2048, device=device),
        floor=0.05,
    ),
]
