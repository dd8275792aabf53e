"""The built-in baselines, against operators that keep to what ROCm's torch demands and gives."""

import math

import pytest
import torch

from flopwatch.kernels.attention import cases as attention_cases
from flopwatch.kernels.attention import problem as attention
from flopwatch.kernels.gemm import cases as gemm_cases
from flopwatch.kernels.gemm import mxfp4


def scaled_mm(a, b, a_scales, b_scales, out_dtype):
    factors = []
    for values, scales in ((a, a_scales), (b.T, b_scales)):
        assert scales.is_contiguous()
        assert scales.numel() == math.ceil(len(values) / 128) * 128 * values.shape[1] // 16
        factors.append(mxfp4.dequantise(values.view(torch.uint8), scales.view(torch.uint8)[: len(values)]))
    return factors[0] @ factors[1].T


def test_each_experts_scales_are_padded_to_128_rows(monkeypatch):
    monkeypatch.setattr(torch, "_scaled_mm", scaled_mm)
    (case,) = (case for case in gemm_cases.CASES if "moe/mxfp4" in case.name)
    inputs = case.small_inputs("cpu")
    assert torch.equal(case.baselines["torch"](*inputs), case.reference(*inputs))


@pytest.mark.parametrize("base", [2, math.e])
def test_aotritons_log_sum_exp_is_converted_in_both_passes_if_it_is_in_base_2(monkeypatch, base):
    def forward(q, k, v, is_causal=False):
        out, lse = attention.reference_with_lse(q, k, v, is_causal)
        return out, lse / math.log(base)

    def backward(d_out, q, k, v, out, lse, *_):
        return attention_cases.backward_reference(q, k, v, out, lse * math.log(base), d_out, causal=False)

    monkeypatch.setattr(torch.version, "hip", "6.4")
    monkeypatch.setattr(torch.ops.aten, "_scaled_dot_product_flash_attention", forward)
    monkeypatch.setattr(torch.ops.aten, "_scaled_dot_product_flash_attention_backward", backward)
    monkeypatch.setattr(attention, "flash_lse_is_base_2", attention.flash_lse_is_base_2.__wrapped__)
    case = next(case for case in attention_cases.CASES if "backward" in case.name and "causal" not in case.name)
    inputs = case.small_inputs("cpu")
    found = (*attention.flash_with_lse(*inputs[:3], False), *case.baselines["torch"](*inputs))
    expected = (*attention.reference_with_lse(*inputs[:3]), *case.reference(*inputs))
    for ours, theirs in zip(found, expected, strict=True):
        assert torch.allclose(ours, theirs, atol=1e-3, rtol=1e-3)
