import pytest
import torch


@pytest.mark.parametrize("factor", [2, 3])
def test_gradient(factor):
    x = torch.randn(100, device="cuda", requires_grad=True)
    torch.compile(lambda x: x * x)(x).backward(torch.ones_like(x))
    torch.testing.assert_close(x.grad, factor * x.detach())
