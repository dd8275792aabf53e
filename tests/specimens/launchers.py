"""Ordinary launchers of every kind that the recorder has to take. All are right."""

from functools import cache

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from flopwatch import Case

N = 1000


@triton.jit
def axpy(x, y, out, alpha, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, alpha * tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)


@triton.jit
def doubled_tiles(source, target):
    at = [tl.program_id(0) * 32, 0]
    target.store(at, source.load(at) * 2)


@triton.jit
def doubled_rows(x, out, rows):
    source = tl.make_tensor_descriptor(x, [rows, 32], [32, 1], [32, 32])
    target = tl.make_tensor_descriptor(out, [rows, 32], [32, 1], [32, 32])
    doubled_tiles(source, target)


tuned_axpy = triton.autotune([triton.Config({"BLOCK": block}) for block in (64, 1024)], key=["n"])(axpy)
heuristic_axpy = triton.heuristics({"BLOCK": lambda arguments: triton.next_power_of_2(arguments["n"])})(axpy)


def vectors(device):
    return torch.randn(N, device=device), torch.randn(N, device=device)


def plain(x, y, alpha=2.0):
    out = torch.empty_like(x)
    axpy[(triton.cdiv(len(x), 512),)](x, y, out, alpha, len(x), BLOCK=512)
    return out


def with_torch_between(x, y):
    half = plain(x, torch.zeros_like(y), 1.0)
    return plain(half.neg().mul_(-1), y + torch.tensor([0.0], device=x.device))


def with_kernel(kernel):
    def launch(x, y):
        out = torch.empty(N, device="cuda")
        kernel[lambda meta: (triton.cdiv(N, meta["BLOCK"]),)](x, y, out, 2.0, N)
        return out

    return launch


def asking(x, y):
    assert x.is_cuda and torch.cuda.is_available()
    with torch.cuda.device(x.device):
        assert torch.cuda.get_device_properties(x.device).multi_processor_count > 1
        return plain(x, y)


def on_views(x, y):
    return torch.cat([plain(x[:3], y[:3]), plain(x[3:], y[3:])])


def resizing(x, y):
    if not x.is_cuda:
        use_stand_in()
    return plain(x, y, 2.0 * len(x.new_empty(0).resize_(1)))


@cache
def use_stand_in():
    """Makes Triton's own HIP launcher take tensors on the host, where torch has no GPU."""
    from triton.backends.amd.driver import HIPDriver

    driver = HIPDriver()
    driver.get_current_device = driver.get_current_stream = lambda *_: 0
    triton.runtime.driver.set_active(driver)


def host_descriptors(x):
    out = torch.empty_like(x)
    doubled_tiles[(2,)](TensorDescriptor.from_tensor(x, [32, 32]), TensorDescriptor.from_tensor(out, [32, 32]))
    return out


def device_descriptors(x):
    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device="cuda"))
    out = torch.empty_like(x)
    doubled_rows[(2,)](x, out, len(x))
    return out


def reference(x, y):
    return 2 * x + y


CASES = [
    Case("plain", vectors, plain, reference, flops=2 * N, bytes_moved=12 * N, baselines={"torch": reference}),
    Case("between", vectors, with_torch_between, reference),
    Case("autotune", vectors, with_kernel(tuned_axpy), reference),
    Case("heuristics", vectors, with_kernel(heuristic_axpy), reference),
    Case("asking", vectors, asking, reference),
    Case("views", vectors, on_views, reference),
    Case("native", vectors, resizing, reference),
    *(
        Case(launch.__name__, lambda device: torch.randn(64, 32, device=device), launch, lambda x: 2 * x)
        for launch in (host_descriptors, device_descriptors)
    ),
]
