"""What the atomic instructions compute. Lanes that share an address take turns, in the order of their waves."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .memory import Reach
from .operands import TYPES
from .waves import Array, Unknown

Combine = Callable[[Array, Array], Array]
COMBINATIONS: dict[str, Combine] = {
    **{"add": np.add, "pk_add": np.add, "sub": np.subtract, "min": np.fmin, "max": np.fmax},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor},
    **dict.fromkeys(["swap", "wrxchg"], lambda old, new: new),
    "inc": lambda old, limit: np.where(old >= limit, 0, old + 1),
    "dec": lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1),
    "cmpswap": lambda old, pair: np.where(old == pair[:, 1:], pair[:, :1], old),
}


def named(name: str) -> Callable[[Reach, Array], tuple[Array, Array]]:
    """Applies the atomic with a row of bytes for each lane. Gives what each saw, and whether each changed it."""
    if found := re.fullmatch(r"(\w+)_([biuf]\d+|bf16)", name):
        verb, kind = found.groups()
    else:
        verb, kind = name.removesuffix("_x2"), "u64" if name.endswith("_x2") else "u32"
        if verb[1:] in ("min", "max"):
            verb, kind = verb[1:], kind.replace("u", "i") if verb[0] == "s" else kind
    if verb not in COMBINATIONS or kind not in TYPES:
        raise Unknown
    return partial(_apply, COMBINATIONS[verb], TYPES[kind])


def _apply(combine: Combine, dtype: Any, reach: Reach, operands: Array) -> tuple[Array, Array]:
    olds, news = np.empty((2, len(operands), reach.width), np.uint8)
    for turn in _turns(reach.offsets):
        olds[turn] = old = reach.region.read(reach.offsets[turn], reach.width)
        news[turn] = new = np.ascontiguousarray(combine(old.view(dtype), operands[turn].view(dtype)), dtype).view(
            np.uint8
        )
        reach.region.write(reach.offsets[turn], new)
    return olds, (olds.view(f"u{reach.width}") != news.view(f"u{reach.width}"))[:, 0]


def _turns(offsets: Array) -> list[Array]:
    """The lanes that come first at their address, then those that come second, and so on."""
    order, count = offsets.argsort(kind="stable"), np.arange(len(offsets))
    ranks = count - np.maximum.accumulate(np.where(np.diff(offsets[order], prepend=-1), count, 0))
    return np.split(order[ranks.argsort(kind="stable")], np.bincount(ranks).cumsum()[:-1])
