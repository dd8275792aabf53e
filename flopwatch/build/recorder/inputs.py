"""A case's inputs on meta tensors, and the hashes that tell whether they or its check have changed."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import torch

from ...case import Case
from ...core.files import digest_of
from ...suites.tensors import seeded_inputs, tensors_in
from ..recipe import TorchOp
from .absent_gpu import GPU, Relocate
from .fingerprint import Fingerprint, tensor_essence
from .tape import Tape, Unrecordable
from .watch import Watch


class MetaInputs(NamedTuple):
    values: tuple[Any, ...]
    check_hash: str
    inputs_hash: str


class _HashingTape(Tape):
    """It is never replayed, so a generator's state may stand for the generator."""

    def _operator(self, func: Any, args: Any, kwargs: dict[str, Any], results: list[torch.Tensor]) -> TorchOp:
        def plain(value: Any) -> Any:
            return digest_of(tensor_essence(value.get_state())) if isinstance(value, torch._C.Generator) else value

        return super()._operator(func, tuple(map(plain, args)), {k: plain(v) for k, v in kwargs.items()}, results)


def meta_inputs(case: Case, make: Callable[[Any], Any], watch: Watch) -> MetaInputs:
    """The check hash covers the torch operators of inputs and reference.

    Where they cannot be taped, the inputs' values and the reference's code stand in for them.
    """

    def code_of(value: Any) -> str:
        found = Fingerprint(value)
        files = [watch.read(path) for path in found.files()]
        return digest_of(found.parts, files, found.is_whole or (case.name, watch.source_digest()))

    tape, made = _HashingTape(), []
    try:
        with _HashingTape():
            inputs = seeded_inputs(make, GPU)
        with tape:
            copies = seeded_inputs(make, GPU)
    except Unrecordable:
        with torch.overrides._pop_mode_temporarily(), Relocate("cpu"):
            real = seeded_inputs(make, torch.device("cpu"))
            inputs, copies, tape = _as_meta(real), _as_meta(real), _HashingTape()
        made = [tensor_essence(tensor) for tensor in tensors_in(real)]
    try:
        with tape:
            for tensor in tensors_in(copies) if made else ():
                tape.adopt(tensor)
            outputs: Any = [
                tape.view(tensor) for tensor in tensors_in([copies, case.reference and case.reference(*copies)])
            ]
    except (Exception, Unrecordable):
        outputs = (
            [tensor_essence(tensor) for tensor in tensors_in(inputs)],
            code_of(case.reference),
            watch.data_digest(),
        )
    values = [code_of(value) if " at 0x" in repr(value) else repr(value) for value in _plain_values(inputs)]
    # Each of these is left out where it is not used, so that such a case keeps the hash of its stored results.
    extras = [made, case.check and code_of(case.check), not case.check_races and "races are allowed"]
    check_hash = digest_of(tape.steps, outputs, values, str(case.tolerance), *filter(None, extras))
    layouts = [(tuple(tensor.shape), str(tensor.dtype)) for tensor in tensors_in(inputs)]
    return MetaInputs(inputs, check_hash, digest_of(layouts, values))


def _plain_values(nest: Any) -> Iterator[Any]:
    for value in nest.values() if isinstance(nest, Mapping) else nest:
        if not tensors_in(value):
            yield value
        elif not isinstance(value, torch.Tensor):
            yield from _plain_values(value)


def _as_meta(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        whole = torch.empty(value.untyped_storage().nbytes() // value.element_size(), dtype=value.dtype, device="meta")
        return whole.as_strided(value.shape, value.stride(), value.storage_offset())
    return type(value)(map(_as_meta, value)) if type(value) in (list, tuple) else value
