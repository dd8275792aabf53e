import sys

import ops
import torch
from triton.testing import do_bench

for rows in (2, 3):
    x = torch.randn(rows, 64, device="cuda", requires_grad=True)
    y, dy = ops.Double.apply(x), torch.randn(rows, 64, device="cuda")
    for name, function in {"ours": ops.square, "torch": torch.square}.items():
        print(name, do_bench(lambda: function(dy)))  # noqa: B023
    print(do_bench(lambda: y.backward(dy, retain_graph=True), grad_to_none=[x]))  # noqa: B023
    assert torch.allclose(x.grad, (3 if rows == 3 and "--expect-too-much" in sys.argv else 2) * dy)
