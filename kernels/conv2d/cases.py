from functools import partial

import torch

from flopwatch import Case, lazy

BATCH, SIDE, CHANNELS = 64, 32, 256


def _inputs(batch: int, height: int, device: torch.device) -> list[torch.Tensor]:
    return [torch.randn(*size, CHANNELS, device=device).half() for size in ((batch, height, SIDE), (CHANNELS, 3, 3))]


def _vendor(x: torch.Tensor, filters: torch.Tensor) -> torch.Tensor:
    """MIOpen or cuDNN, which see channels-last tensors here."""
    return torch.conv2d(x.movedim(3, 1), filters.movedim(3, 1), padding=1).movedim(1, 3)


CASES = [
    Case(
        name=f"conv2d/fp16/b{BATCH}_{SIDE}x{SIDE}_c{CHANNELS}_n{CHANNELS}_3x3",
        inputs=partial(_inputs, BATCH, SIDE),
        small_inputs=partial(_inputs, 2, 16),
        launch=lazy(".implicit_gemm:conv2d"),
        reference=lambda x, filters: _vendor(x.float(), filters.float()),
        flops=2 * BATCH * SIDE**2 * 9 * CHANNELS**2,
        baselines={"torch": _vendor},
    )
]
