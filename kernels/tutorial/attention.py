"""The cases of the checkout's attention kernels."""

import importlib
from dataclasses import replace
from functools import cache, partial
from typing import Any

import torch

from flopwatch import Case

from ..attention.fmha.cases import PUBLISHED
from ..attention.problem import Shape, attention_case, inputs
from .kernel_file import KernelFile, compiled_with, hinted

# Each differs from the published problem in one way. The short one is for the emulator, which can run many heads of it.
PROBLEMS = [
    ("bf16", "bhsd", PUBLISHED),
    ("fp16", "bhsd", PUBLISHED),
    ("bf16", "bshd", PUBLISHED),
    ("bf16", "bhsd", PUBLISHED._replace(group=4)),
    ("bf16", "bhsd", PUBLISHED._replace(length=1024)),
]


def cases(file: KernelFile) -> list[Case]:
    name, source = file.path.stem, file.source
    # Such as fmha_v4_map_elementwise.py, which holds only parts of a kernel.
    if source.jitted and "run_gluon_attention" not in source.functions:
        return []
    masks = [True] if "causal" in name else [False, True] if name.startswith("fmha_v5") else [False]
    return [
        _case(file, dtype, layout, shape._replace(causal=causal))
        for causal in masks
        for dtype, layout, shape in PROBLEMS
    ]


def _case(file: KernelFile, dtype: str, layout: str, shape: Shape) -> Case:
    # The length is a constant of the code, so a long problem has to shrink to one head.
    one_head = shape.length == PUBLISHED.length and "HQ" in file.source.constants
    small = shape._replace(batch=1, heads=1, group=1) if one_head else shape._replace(batch=2)
    launch = partial(_attention, file, layout, shape)
    case = attention_case(file.path.stem, dtype, shape, launch, small=small, targets=["gfx950"])
    if layout == "bshd":
        make, make_small = (partial(_in_bshd, dtype, each) for each in (shape, small))
        case = replace(case, name=f"{case.name}_bshd", inputs=make, small_inputs=make_small)
    # A persistent kernel has its whole problem in its code.
    return replace(case, small_inputs=None) if "BATCH" in file.source.constants else case


def _in_bshd(dtype: str, shape: Shape, device: torch.device) -> list[torch.Tensor]:
    """They lie in memory as (B, S, H, D), and are seen as (B, H, S, D) by the reference and the baselines."""
    return [tensor.transpose(1, 2).contiguous().transpose(1, 2) for tensor in inputs(dtype, shape, device)]


def _attention(
    file: KernelFile, layout: str, shape: Shape, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor
) -> torch.Tensor:
    with file.loaded() as module, compiled_with(module, {"HQ": shape.heads, "HK": shape.heads // shape.group}):
        metadata = _metadata_class(file)(shape.head_dim**-0.5)
        metadata.layout, metadata.causal = layout, shape.causal
        metadata.max_seqlens_q = metadata.max_seqlens_k = shape.length
        out = torch.empty_like(q)
        tensors = (tensor.transpose(1, 2) if layout == "bshd" else tensor for tensor in (q, k, v, out))
        hinted(module.run_gluon_attention)(*tensors, metadata)
        return out


@cache
def _metadata_class(file: KernelFile) -> Any:
    """Found just after the file is loaded, since a GEMM that is loaded later brings another `common`."""
    return importlib.import_module("common").MetaData
