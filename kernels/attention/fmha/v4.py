"""fmha_v4: rescale lazily.

What is subtracted from a row's scores need not be their maximum, only near enough that nothing overflows. So it moves
only when it is beaten by a wide margin, and a wave in which no row's moved skips the rescale of its accumulator.
"""

import torch
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from .layouts import HEAD_DIM, KEYS, MFMA, QUERIES
from .pipeline import launch

# Weights then stay within 2^8, which fp16 holds with room to spare.
MARGIN = gl.constexpr(8.0)
# Without the rescale, `finish` has time to spare. It takes over the exponentials of the last three slices in eight.
SLICES = gl.constexpr(8)
EARLY_SLICES = gl.constexpr(5)
VALUES_PER_THREAD = gl.constexpr(HEAD_DIM.value // 2)


@gluon.jit
def _here(x):
    """An empty instruction that needs x. Without it, LLVM sinks the work on x past the branch into a memory stage."""
    return gl.inline_asm_elementwise("", "=v,0", [x], x.dtype, is_pure=False, pack=1)


@gluon.jit
def begin(scores, top):
    highest = gl.max(scores, 1)
    new_top = gl.where(highest > top + MARGIN, highest, top)
    WIDTH: gl.constexpr = KEYS // SLICES
    slices = ()
    for i in gl.static_range(SLICES):
        part = gl.amd.slice(scores, [QUERIES, WIDTH], [0, i * WIDTH])
        slices += (_here(gl.exp2(part - new_top[:, None])) if i < EARLY_SLICES else part,)
    return (slices, new_top), new_top, gl.exp2(top - new_top)


@gluon.jit
def _fade_thread(*values):
    """Takes a thread's accumulator values, then a factor for each. They lie in one row, so the factors are equal."""
    acc, fade = values[:VALUES_PER_THREAD], values[VALUES_PER_THREAD]
    if fade != 1:
        acc = [value * fade for value in acc]
    return acc


@gluon.jit
def settle(acc, fade):
    return gl.map_elementwise(_fade_thread, acc, fade[:, None], pack=VALUES_PER_THREAD)[0]


@gluon.jit
def _side_by_side(slices):
    if len(slices) == 1:
        return slices[0]
    else:  # noqa: RET505 (Triton compiles whatever follows a return)
        left, right = _side_by_side(slices[: len(slices) // 2]), _side_by_side(slices[len(slices) // 2 :])
        return gl.join(left, right).permute(0, 2, 1).reshape(QUERIES, 2 * left.shape[1])


@gluon.jit
def finish(pending, acc, fade):
    slices, top = pending
    late = [gl.exp2(part - top[:, None]) for part in slices[EARLY_SLICES:]]
    return gl.convert_layout(_side_by_side(slices[:EARLY_SLICES] + late), MFMA, assert_trivial=True), acc


def attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    return launch(q, k, v, begin, settle, finish)
