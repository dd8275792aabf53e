"""Random values that are the same on every device, and whichever other draws are left out."""

import functools
import random
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode, _get_current_dispatch_mode_stack
from torch.utils._pytree import tree_map_only

from ..case import Case
from ..core.files import digest_of

SEED = 0


def seed_everything(seed: int = SEED) -> None:
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)


class QuietMode(TorchDispatchMode):
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Or torch imports its compiler, for seconds, to tell it to stay out.


class DrawsAlike(QuietMode):
    """Gives each random operator a seed of its own, and runs it on the host."""

    def __init__(self) -> None:
        super().__init__()
        self._draws = Counter[int]()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = dict(kwargs or {})
        if not is_random(func):
            return func(*args, **kwargs)
        with torch._C.DisableTorchFunction():
            seed = self._next_seed(kwargs.get("generator"))
            kwargs |= dict.fromkeys(kwargs.keys() & {"generator"})
            # A tape below keeps the seed, and draws only if it must.
            below = next((mode for mode in _get_current_dispatch_mode_stack() if hasattr(mode, "draw")), None)
            return below.draw(func, args, kwargs, seed) if below else drawn(func, args, kwargs, seed)

    def _next_seed(self, generator: torch.Generator | None) -> int:
        if generator is None:
            state = torch.get_rng_state().numpy().tobytes()
            torch.default_generator.manual_seed(seed := _number(state))
            return seed
        # A GPU's generator has another kind of state than the host's.
        self._draws[start := generator.initial_seed()] += 1
        return _number((start, self._draws[start]))


def alike(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def drawing(*args: Any, **kwargs: Any) -> Any:
        with DrawsAlike():
            return function(*args, **kwargs)

    return drawing


def drawing_alike(case: Case) -> Case:
    """Its inputs have the values that a recording saw, as do the tensors that its reference makes once and keeps."""
    names = (name for name in ("inputs", "small_inputs", "reference") if getattr(case, name))
    return replace(case, **{name: alike(getattr(case, name)) for name in names})  # type: ignore[arg-type]


def is_random(func: Any) -> bool:
    return torch.Tag.nondeterministic_seeded in func.tags and "attention" not in func.__name__


def drawn(func: Any, args: Any, kwargs: dict[str, Any], seed: int) -> Any:
    """What the operator gives on the host with that seed, put where it was asked for."""
    first: Any = args[0] if args and isinstance(args[0], torch.Tensor) else kwargs.get("out")
    device = kwargs.get("device") or (first.device if first is not None else "cpu")
    host_args, host_kwargs = tree_map_only(torch.Tensor, torch.Tensor.cpu, (args, kwargs))
    state = torch.get_rng_state()
    torch.default_generator.manual_seed(seed + 1)
    result = func(*host_args, **host_kwargs | ({"device": torch.device("cpu")} if kwargs.get("device") else {}))
    torch.set_rng_state(state)
    if func._schema.is_mutable:
        return kwargs.get("out", first).copy_(result)
    return tree_map_only(torch.Tensor, lambda tensor: tensor.to(device), result)


def _number(value: Any) -> int:
    return int(digest_of(value)[:15], 16) + 1
