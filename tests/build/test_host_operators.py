import pytest
import torch

from flopwatch.build.host_operators import apply_on_host

aten = torch.ops.aten


@pytest.mark.parametrize("name", ["_softmax", "_log_softmax"])
def test_a_softmax_and_its_gradient_are_rounded_once(name):
    x, gradient = torch.randn(2, 16, 32000, generator=torch.Generator().manual_seed(0)).bfloat16()
    forward, backward = getattr(aten, name).default, getattr(aten, f"{name}_backward_data").default
    y = apply_on_host(forward, x, -1, False)
    assert torch.equal(y, forward(x.float(), -1, False).bfloat16())
    wide = backward(gradient.float(), y.float(), -1, torch.float32)
    assert torch.equal(apply_on_host(backward, gradient, y, -1, torch.bfloat16), wide.bfloat16())
