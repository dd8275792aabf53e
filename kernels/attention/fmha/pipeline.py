"""The loop that fmha_v3 and fmha_v4 share: softmax runs in the shadow of matrix instructions.

Two waves share each SIMD and run one stage apart, so one multiplies while the other moves data. For key tile j:

    stage     matrix pipe or LDS    beside it
    scores    Q K(j+1)              finish the softmax of tile j
    fetch V   read V(j)             copy K(j+3)
    output    P(j) V(j)             begin the softmax of tile j+1
    fetch K   read K(j+2)           copy V(j+2); settle

A version supplies the softmax as three functions, which work in powers of two:

    begin(scores, top) -> pending, top, fade      `top` is what is subtracted from each row's scores
    settle(acc, fade) -> acc                      `fade` is the factor that carries earlier sums to the new top
    finish(pending, acc, fade) -> p, acc          either settle or finish applies it to the output so far
"""

import math
from typing import Any

import torch
import triton
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.amd import warp_pipeline_stage
from triton.experimental.gluon.language.amd.cdna4 import async_copy, mfma

from ...schedule_hint import hint_option
from .layouts import (
    COALESCED,
    HEAD_DIM,
    K_COPY,
    K_OPERAND,
    K_SHARED,
    KEYS,
    MFMA,
    P_OPERAND,
    PER_ROW,
    Q_OPERAND,
    Q_SHARED,
    QUERIES,
    V_COPY,
    V_OPERAND,
    V_SHARED,
    WARPS,
)

XCDS = gl.constexpr(8)
LN_2 = gl.constexpr(math.log(2))
SCORE_SCALE = gl.constexpr(math.log2(math.e) / math.sqrt(HEAD_DIM.value))
# The loop copies this many tiles ahead, so it stops this many early.
LOOKAHEAD = 3


@gluon.jit
def _own_head(heads):
    """Programs are dealt to the XCDs in turn. Give each XCD neighbouring heads, which may share K and V in its L2."""
    xcd, turn = gl.program_id(0) % XCDS, gl.program_id(0) // XCDS
    return xcd * (heads // XCDS) + gl.minimum(xcd, heads % XCDS) + turn


@gluon.jit
def _indices(ROWS: gl.constexpr, COLUMNS: gl.constexpr, LAYOUT: gl.constexpr):
    rows = gl.arange(0, ROWS, gl.SliceLayout(1, LAYOUT))
    columns = gl.arange(0, COLUMNS, gl.SliceLayout(0, LAYOUT))
    return rows[:, None], columns[None, :]


@gluon.jit
def _copy_k(slot, K, tile):
    d, key = _indices(HEAD_DIM, KEYS, K_COPY)
    async_copy.buffer_load_to_shared(slot, K + tile * KEYS * HEAD_DIM, key * HEAD_DIM + d)
    async_copy.commit_group()


@gluon.jit
def _copy_v(slot, V, tile):
    key, d = _indices(KEYS, HEAD_DIM, V_COPY)
    async_copy.buffer_load_to_shared(slot, V + tile * KEYS * HEAD_DIM, key * HEAD_DIM + d)
    async_copy.commit_group()


@gluon.jit
def _land_reads():
    """The other waves refill a slot one barrier after these read it. Triton 3.8.0 leaves the reads in flight."""
    gl.inline_asm_elementwise("s_waitcnt lgkmcnt(0)", "=s", [], gl.int32, is_pure=False, pack=1)


@gluon.jit
def _scaled_queries(Q, rows_left):
    row, d = _indices(QUERIES, HEAD_DIM, COALESCED)
    q = gl.amd.cdna4.buffer_load(Q, row * HEAD_DIM + d, mask=row < rows_left)
    q = (q.to(gl.float32) * SCORE_SCALE).to(q.dtype)
    return gl.allocate_shared_memory(q.dtype, q.shape, Q_SHARED, q).load(Q_OPERAND)


@gluon.jit
def _scores(q, k):
    return mfma(q, k, gl.zeros([QUERIES, KEYS], gl.float32, MFMA))


@gluon.jit
def _weights(pending, acc, total, fade, finish: gl.constexpr, DTYPE: gl.constexpr):
    p, acc = finish(pending, acc, fade)
    return gl.convert_layout(p.to(DTYPE), P_OPERAND, assert_trivial=True), acc, total * fade + gl.sum(p, 1)


@gluon.jit
def _store(Out, Lse, acc, top, total, rows_left):
    out = (acc * (1 / total)[:, None]).to(Out.dtype.element_ty)
    row, d = _indices(QUERIES, HEAD_DIM, COALESCED)
    gl.amd.cdna4.buffer_store(gl.convert_layout(out, COALESCED), Out, row * HEAD_DIM + d, mask=row < rows_left)
    rows = gl.arange(0, QUERIES, PER_ROW)
    gl.amd.cdna4.buffer_store((top + gl.log2(total)) * LN_2, Lse, rows, mask=rows < rows_left)


@gluon.jit
def fmha(
    Q, K, V, Out, Lse, heads, group, length,
    begin: gl.constexpr, settle: gl.constexpr, finish: gl.constexpr, TAIL: gl.constexpr,
):  # fmt: skip
    DTYPE: gl.constexpr = Q.dtype.element_ty
    head = gl.program_id(2) * heads + _own_head(heads)
    first_row = head.to(gl.int64) * length + gl.program_id(1) * QUERIES
    rows_left = length - gl.program_id(1) * QUERIES
    first_key = (head // group).to(gl.int64) * length
    K += first_key * HEAD_DIM
    V += first_key * HEAD_DIM

    q = _scaled_queries(Q + first_row * HEAD_DIM, rows_left)
    k_slots = gl.allocate_shared_memory(DTYPE, [2, HEAD_DIM, KEYS], K_SHARED)
    v_slots = gl.allocate_shared_memory(DTYPE, [2, KEYS, HEAD_DIM], V_SHARED)
    acc = gl.zeros([QUERIES, HEAD_DIM], gl.float32, MFMA)
    total = gl.zeros([QUERIES], gl.float32, PER_ROW)
    top = gl.full([QUERIES], float("-inf"), gl.float32, PER_ROW)

    _copy_k(k_slots.index(0), K, 0)
    _copy_v(v_slots.index(0), V, 0)
    _copy_k(k_slots.index(1), K, 1)
    async_copy.wait_group(2)
    k = async_copy.load_shared_relaxed(k_slots.index(0), K_OPERAND)
    pending, top, fade = begin(_scores(q, k), top)
    gl.barrier()
    _copy_k(k_slots.index(0), K, 2)
    async_copy.wait_group(1)
    k = async_copy.load_shared_relaxed(k_slots.index(1), K_OPERAND)
    _copy_v(v_slots.index(1), V, 1)

    # Each wait lands the tile of the fetch after next. To wait for the next one's would be too late: every wave
    # copies a part of each tile, and half of the waves reach that wait only after the others have begun to read.
    tail = length // KEYS - TAIL
    for pair in range(0, tail, 2):
        for slot in gl.static_range(2):
            with warp_pipeline_stage("scores", priority=0):
                scores = _scores(q, k)
                p, acc, total = _weights(pending, acc, total, fade, finish, DTYPE)
            async_copy.wait_group(1)
            with warp_pipeline_stage("fetch_v", priority=1):
                v = async_copy.load_shared_relaxed(v_slots.index(slot), V_OPERAND)
                _copy_k(k_slots.index(1 - slot), K, pair + slot + 3)
                _land_reads()
            with warp_pipeline_stage("output", priority=0):
                acc = mfma(p, v, acc)
                pending, top, fade = begin(scores, top)
            async_copy.wait_group(1)
            with warp_pipeline_stage("fetch_k", priority=1):
                k = async_copy.load_shared_relaxed(k_slots.index(slot), K_OPERAND)
                _copy_v(v_slots.index(slot), V, pair + slot + 2)
                acc = settle(acc, fade)

    # The same stages with all waves in step, less whatever would reach past the last tile.
    for i in gl.static_range(TAIL):
        if i + 1 < TAIL:
            scores = _scores(q, k)
        p, acc, total = _weights(pending, acc, total, fade, finish, DTYPE)
        async_copy.wait_group(1 if i + 1 < TAIL else 0)
        v = async_copy.load_shared_relaxed(v_slots.index(i % 2), V_OPERAND)
        if i + 3 < TAIL:
            _copy_k(k_slots.index(1 - i % 2), K, tail + i + 3)
        acc = mfma(p, v, acc)
        if i + 1 < TAIL:
            pending, top, fade = begin(scores, top)
            acc = settle(acc, fade)
        if i + 2 < TAIL:
            async_copy.wait_group(1)
            gl.barrier()
            k = async_copy.load_shared_relaxed(k_slots.index(i % 2), K_OPERAND)
            _copy_v(v_slots.index(i % 2), V, tail + i + 2)

    _store(Out + first_row * HEAD_DIM, Lse + first_row, acc, top, total, rows_left)


def launch(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, *softmax: Any) -> tuple[torch.Tensor, torch.Tensor]:
    """The output and its log-sum-exp. `softmax` is begin, settle and finish."""
    batch, heads, length, head_dim = q.shape
    tiles, ragged = divmod(length, KEYS.value)
    if head_dim != HEAD_DIM.value or ragged or tiles < LOOKAHEAD or k.shape[2] != length:
        raise ValueError(
            f"Q and K must have D = {HEAD_DIM.value} and one length: {LOOKAHEAD} or more whole tiles of {KEYS.value}."
        )
    out, lse = torch.empty_like(q), q.new_empty(batch, heads, length, dtype=torch.float32)
    fmha[heads, triton.cdiv(length, QUERIES.value), batch](
        *(q, k, v, out, lse, heads, heads // k.shape[1], length, *softmax),
        # The loop takes tiles in pairs, and leaves an odd one to the tail.
        TAIL=LOOKAHEAD + (tiles - LOOKAHEAD) % 2,
        num_warps=WARPS,
        waves_per_eu=2,
        # The softmax works on the accumulators, and only matrix instructions can compute on AGPRs.
        llvm_fn_attrs=(("amdgpu-agpr-alloc", "0,0"),),
        **hint_option(),
    )
    return out, lse
