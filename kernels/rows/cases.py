from functools import partial

import torch

from flopwatch import Case, baselines, lazy

BATCH, LENGTH, HEADS, HEAD_DIM = 4, 4096, 32, 128
TOKENS, WIDTH = BATCH * LENGTH, HEADS * HEAD_DIM
# One read and one write, of two bytes each.
BYTES_MOVED = 4 * TOKENS * WIDTH


def _norm_inputs(rows: int, device: torch.device) -> list[torch.Tensor]:
    """Neither centred nor of unit variance, so that leaving out either step shows."""
    return [(2 * torch.randn(size, device=device) + 1).half() for size in ((rows, WIDTH), WIDTH, WIDTH)]


def _layernorm(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    return torch.layer_norm(x, weight.shape, weight, bias)


def _rope_inputs(batch: int, length: int, device: torch.device) -> tuple[torch.Tensor, ...]:
    frequencies = 10_000 ** -(torch.arange(0, HEAD_DIM, 2, device=device) / HEAD_DIM)
    angles = torch.outer(torch.arange(length, device=device), frequencies)
    return torch.randn(batch, length, HEADS, HEAD_DIM, device=device).half(), angles.cos(), angles.sin()


def _rope(x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    (low, high), cos, sin = x.chunk(2, dim=-1), cos[:, None], sin[:, None]
    return torch.cat([low * cos - high * sin, high * cos + low * sin], dim=-1).to(x.dtype)


CASES = [
    Case(
        name=f"layernorm/fp16/{TOKENS}x{WIDTH}",
        inputs=partial(_norm_inputs, TOKENS),
        small_inputs=partial(_norm_inputs, 8),
        launch=lazy(".layernorm:layernorm"),
        reference=lambda *tensors: _layernorm(*(tensor.float() for tensor in tensors)),
        flops=7 * TOKENS * WIDTH,
        bytes_moved=BYTES_MOVED,
        baselines={
            "torch": _layernorm,
            "torch.compile": baselines.compiled(_layernorm),
            "aiter": lambda x, weight, bias: baselines.installed("aiter").layer_norm(x, weight, bias, 1e-5),
        },
    ),
    Case(
        name=f"rope/fp16/b{BATCH}_s{LENGTH}_h{HEADS}_d{HEAD_DIM}",
        inputs=partial(_rope_inputs, BATCH, LENGTH),
        small_inputs=partial(_rope_inputs, 2, 16),
        launch=lazy(".rope:rope"),
        reference=lambda x, cos, sin: _rope(x.float(), cos, sin),
        flops=3 * TOKENS * WIDTH,
        bytes_moved=BYTES_MOVED,
        # No vendor library has it, and torch's own operators take several passes.
        baselines={"torch.compile": baselines.compiled(_rope), "torch": _rope},
    ),
]
