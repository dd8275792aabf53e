"""fmha_v3: the usual online softmax, cut in two so that each half hides behind one of the two products."""

import torch
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from .pipeline import launch


@gluon.jit
def begin(scores, top):
    new_top = gl.maximum(top, gl.max(scores, 1))
    return gl.exp2(scores - new_top[:, None]), new_top, gl.exp2(top - new_top)


@gluon.jit
def settle(acc, fade):
    return acc


@gluon.jit
def finish(p, acc, fade):
    return p, acc * fade[:, None]


def attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    return launch(q, k, v, begin, settle, finish)
