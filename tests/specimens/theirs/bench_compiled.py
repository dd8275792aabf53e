import torch
import triton


@torch.compile(fullgraph=True)
def compiled(x):
    return x.relu() + 1


def eager(x):
    return x.relu() + 1


for n in (64, 300):
    x = torch.randn(n, device="cuda")
    for provider in (compiled, eager):
        triton.testing.do_bench(lambda: provider(x))  # noqa: B023
