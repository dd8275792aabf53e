"""Launchers that go through torch.compile, or that Inductor wrote."""

import os

import torch
import torch.nn.functional as F
import triton
from launchers import N, axpy, plain, tuned_axpy, vectors

from flopwatch import Case

GENERATED = """
import triton
import triton.language as tl
from torch._inductor.runtime import triton_helpers, triton_heuristics
from torch._inductor.runtime.hints import DeviceProperties
triton_helpers.set_driver_to_gpu()

@triton_heuristics.pointwise(
    size_hints={"x": 1024},
    filename=__file__,
    triton_meta={
        "signature": {"source": "*fp32", "target": "*fp32", "xnumel": "i32", "XBLOCK": "constexpr"},
        "device": DeviceProperties("hip", 0, 256, "gfx950", 9, 131072, 2048, warp_size=64),
        "constants": {},
        "configs": [{}],
    },
    inductor_meta={"grid_type": "Grid1D", "kernel_name": "triton_poi_neg", "autotune_pointwise": False},
)
@triton.jit
def triton_poi_neg(source, target, xnumel, XBLOCK: tl.constexpr):
    at = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)
    tl.store(target + at, -tl.load(source + at, at < xnumel), at < xnumel)
"""


def generated(x, y):
    from torch._C import _cuda_getCurrentRawStream
    from torch._inductor.async_compile import AsyncCompile

    kernel = AsyncCompile().triton("triton_poi_neg", GENERATED, device_str="cuda")
    with torch.cuda._DeviceGuard(0):
        out = torch._C._dynamo.guards._empty_strided_cuda((N, 1), (1, 1), torch.float32)
        kernel.run(x, out, N, stream=_cuda_getCurrentRawStream(0))
    return torch.ops.inductor._reinterpret_tensor(out, (N,), (1,), 0)


@torch.compile(fullgraph=True)
def pointwise(x, y):
    return float(os.environ.get("COMPILED_FACTOR", "2")) * x + y


@torch.library.triton_op("compiled::axpy", mutates_args=())
def operator(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(x)
    torch.library.wrap_triton(axpy)[(2,)](x, y, out, 2.0, N, BLOCK=512)
    return out


@torch.compile(fullgraph=True)
def own_kernels(x, y):
    out = torch.empty_like(x)
    tuned_axpy[lambda config: (triton.cdiv(N, config["BLOCK"]),)](plain(x, y), operator(x, y), out, 2.0, N)
    return out


def rows(device):
    return torch.randn(8, 96, device=device)


def in_two_graphs(x):
    assert x.is_cuda or not torch.compiler.is_compiling()
    weighted = x * torch.tensor([1.0, 2.0, 3.0] * 32, device=x.device)
    torch._dynamo.graph_break()
    return weighted.softmax(-1)


class Layer(torch.nn.Linear):
    def forward(self, x):
        return F.silu(super().forward(x))


def gradients(layer, x):
    layer.zero_grad()
    layer(x).backward(x[:, :32])
    return [parameter.grad for parameter in layer.parameters()]


CASES = [
    Case("generated", vectors, generated, lambda x, y: -x),
    Case("pointwise", vectors, pointwise, pointwise),
    Case("own_kernels", vectors, own_kernels, lambda x, y: 3 * (2 * x + y)),
    Case("two_graphs", rows, torch.compile(in_two_graphs, mode="reduce-overhead"), in_two_graphs),
    Case(
        "training",
        lambda device: (Layer(96, 32).to(device), rows(device)),
        lambda layer, x: gradients(torch.compile(layer), x),
        gradients,
    ),
    Case("searching", rows, torch.compile(lambda x: x + 1, mode="max-autotune"), lambda x: x + 1),
]
