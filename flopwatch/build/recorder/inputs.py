"""A case's inputs on meta tensors, and the hashes that tell whether they or its check have changed."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from ...case import Case
from ...core.files import digest_of
from ...suites.tensors import seeded_inputs, tensors_in
from .absent_gpu import GPU, Relocate
from .tape import Tape, Unrecordable
from .watch import Watch


class MetaInputs(NamedTuple):
    values: tuple[Any, ...]
    check_hash: str
    inputs_hash: str


def meta_inputs(case: Case, make: Callable[[Any], Any], watch: Watch) -> MetaInputs:
    inputs, check_hash = _inputs_and_check_hash(case, make, watch)
    layouts = [(tuple(tensor.shape), str(tensor.dtype)) for tensor in tensors_in(inputs)]
    return MetaInputs(
        inputs, check_hash, digest_of(layouts, [repr(value) for value in inputs if not tensors_in(value)])
    )


def _inputs_and_check_hash(case: Case, make: Callable[[Any], Any], watch: Watch) -> tuple[tuple[Any, ...], str]:
    """The hash covers the torch operators of inputs and reference or, if they cannot be taped, the suite's files."""
    try:
        with Tape() as tape:
            inputs = seeded_inputs(make, GPU)
    except Unrecordable:
        with torch.overrides._pop_mode_temporarily(), Relocate("cpu"):
            inputs = _as_meta(seeded_inputs(make, torch.device("cpu")))
        return inputs, watch.source_digest()
    try:
        with Tape() as again:
            copies = seeded_inputs(make, GPU)
            views = [again.view(tensor) for tensor in tensors_in([copies, case.reference(*copies)])]
    except (Exception, Unrecordable):
        return inputs, digest_of(tape.steps, watch.source_digest())
    values = [repr(value) for value in inputs if not tensors_in(value)]
    return inputs, digest_of(again.steps, views, values, str(case.tolerance))


def _as_meta(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        whole = torch.empty(value.untyped_storage().nbytes() // value.element_size(), dtype=value.dtype, device="meta")
        return whole.as_strided(value.shape, value.stride(), value.storage_offset())
    return type(value)(map(_as_meta, value)) if type(value) in (list, tuple) else value
