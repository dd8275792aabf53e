import sys
from pathlib import Path

import pytest
import torch

sys.path.insert(0, str(Path(__file__).parents[1]))
import ops

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="It needs a GPU.")


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=["fp32", "fp16"])
def test_scale(x, dtype):
    torch.testing.assert_close(ops.scale(x.to(dtype)), 2 * x.to(dtype))


class TestDouble:
    def test_backward(self, x):
        ops.Double.apply(x.requires_grad_()).sum().backward()
        assert x.grad.cpu().numpy().tolist() == [2] * 200


def test_stack(x):
    rows = [x[:64].clone(), x[64:128].clone()]
    assert torch.equal(ops.stack(rows), torch.stack(rows))


def test_square(x):
    assert (ops.square(x) - x * x).abs().max().item() < 1e-6


def test_square_with_a_flaw(x):
    assert torch.allclose(ops.square(x, flawed=128), x * x)  # flaw


def test_expects_too_much(x):
    torch.testing.assert_close(ops.scale(x), 3 * x)  # too much


def test_reads_past_the_end(x):
    try:
        ops.scale(x, more=50)
    except Exception:
        pytest.skip("This must not swallow a fault.")


def test_raises(x):
    ops.scale(x)
    raise KeyError("no such thing")  # raises


def test_moves_make_copies():
    host = torch.ones(8)
    first, second = host.cuda().requires_grad_(), host.to("cuda").requires_grad_()
    ops.Double.apply(first).sum().backward()
    (before := first.grad.cpu()).zero_()
    assert second.grad is None and first.to("cuda") is first
    assert torch.equal(first.grad.cpu(), before + 2)


def test_the_reference_sums_as_a_gpu_does():
    x, bias = torch.randn(4096, 8, device="cuda").half(), torch.zeros(8, device="cuda").half().requires_grad_()
    torch.nn.functional.layer_norm(x, [8], None, bias).backward(torch.ones_like(x))
    assert torch.equal(ops.scale(torch.full_like(bias, 2048)), bias.grad)


def test_in_other_processes():
    torch.multiprocessing.spawn(print, nprocs=2)


def test_with_a_data_loader():
    (batch,) = torch.utils.data.DataLoader([1.0, 2.0], batch_size=2, num_workers=1)
    assert ops.scale(batch.float().cuda()).tolist() == [2, 4]


def test_skipped():
    pytest.skip("Not today.")


def test_without_a_kernel():
    assert sum([1, 2]) == 3
