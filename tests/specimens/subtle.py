"""Faults that one look at one configuration's values would miss, and cases with a check of their own."""

import torch
import triton
import triton.language as tl

from flopwatch import Case

N = 1000


@triton.jit
def copy(x, out, n, far, BLOCK: tl.constexpr):
    """Right only if BLOCK is 256. With any other, it also stores to the address `far`, if there is one."""
    at = tl.program_id(0) * BLOCK + tl.arange(0, 256)
    tl.store(out + at, tl.load(x + at, at < n).to(out.dtype.element_ty), at < n)
    if BLOCK != 256 and far is not None:
        tl.store(far.to(tl.pointer_type(tl.float32)), 1.0)


tuned_copy = triton.autotune([triton.Config({"BLOCK": block}) for block in (256, 512)], key=[])(copy)


def vector(device):
    return torch.randn(N, device=device)


def copied(x, n=N, dtype=None):
    out = torch.empty_like(x, dtype=dtype)
    copy[(triton.cdiv(n, 256),)](x, out, n, None, BLOCK=256)
    return out


def tuned(far):
    def launch(x):
        out = torch.empty_like(x)
        tuned_copy[lambda meta: (triton.cdiv(N, meta["BLOCK"]),)](x, out, N, far)
        return out

    return launch


def overwrites(x):
    out = copied(x)
    x.zero_()
    return out


def unwritten(name, value):
    """Its right values are those that the poison looks like."""

    def inputs(device):
        values = torch.full((N,), value, dtype=getattr(torch, name), device=device)
        values[:256] = 0
        return values

    return Case(f"unwritten/{name}", inputs, lambda x: copied(x, 256), torch.clone)


def same_signs(outputs, expected, inputs):
    assert torch.equal(outputs[0].sign().float(), expected[0].sign())


CASES = [
    Case("second_configuration", vector, tuned(None), torch.clone),
    Case("faulting_configuration", vector, tuned(5 << 44), torch.clone),
    Case("overrun", lambda device: torch.randn(1024, device=device)[:N], lambda x: copied(x, 1024), torch.clone),
    *(unwritten(*each) for each in (("bool", True), ("int32", -1), ("float32", torch.nan))),
    Case("overwrites", vector, overwrites, torch.clone),
    Case("no_kernel", vector, torch.neg, torch.neg),
    Case("refused", vector, copied, torch.neg, check=same_signs),
    Case("broken_check", vector, copied, torch.clone, check=lambda outputs, expected, inputs: outputs[1]),
    Case(
        "signs",
        vector,
        lambda x: copied(x, dtype=torch.bfloat16),
        torch.sign,
        check=same_signs,
        baselines={"right": torch.clone, "wrong": torch.neg},
    ),
]
