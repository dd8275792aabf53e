import pytest
import torch

from flopwatch import Case
from flopwatch.check.tolerance import mismatch

CASE = Case("any", inputs=print, launch=print, reference=print)
TYPES = [(torch.float16, torch.float16), (torch.bfloat16, torch.bfloat16), (torch.float8_e4m3fn, torch.float16)]


@pytest.mark.parametrize("k", [256, 8192, 32768])
@pytest.mark.parametrize(("dtype", "result"), TYPES)
def test_rounding_passes_and_one_dropped_step_does_not(dtype, result, k):
    torch.manual_seed(0)
    a, b = torch.randn(128, k).to(dtype), torch.randn(k, 128).to(dtype)
    exact = a.float() @ b.float()
    short = exact - a[:, -32:].float() @ b[-32:].float()
    assert mismatch(CASE, [a, b], [exact.to(result)], [exact]) is None
    assert mismatch(CASE, [a, b], [short.to(result)], [exact]) is not None


def test_one_unwritten_element_is_named():
    expected = torch.randn(64, 64)
    actual = expected.clone()
    actual[3, 5] = torch.nan
    assert "[3, 5] is nan" in mismatch(CASE, [expected], [actual], [expected])


def test_integers_must_be_exact_and_shapes_equal():
    numbers = torch.arange(10) + 2**60
    assert mismatch(CASE, [], [numbers], [numbers]) is None
    assert mismatch(CASE, [], [numbers + 1], [numbers]) is not None
    assert "shape" in mismatch(CASE, [], [numbers[None]], [numbers])
