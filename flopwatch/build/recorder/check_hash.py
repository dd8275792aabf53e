"""The hashes that tell whether a case's inputs or its check have changed."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes

from ...case import Case
from ...core.files import digest_of
from ...suites.eager import eagerly
from ...suites.tensors import call, seeded_inputs, tensors_in
from ..recipe import TorchOp
from .fingerprint import Fingerprint, tensor_essence
from .posing import GPU
from .refusal import Unrecordable
from .tape import Tape
from .watch import Watch


class _HashingTape(Tape):
    """It is never replayed, so a generator's state may stand for the generator."""

    def _operator(self, func: Any, args: Any, kwargs: dict[str, Any], results: list[torch.Tensor]) -> TorchOp:
        def plain(value: Any) -> Any:
            return digest_of(tensor_essence(value.get_state())) if isinstance(value, torch._C.Generator) else value

        return super()._operator(func, tuple(map(plain, args)), {k: plain(v) for k, v in kwargs.items()}, results)


class CheckHash:
    """It covers the torch operators of inputs and reference. Where the reference's cannot be taped, its code does."""

    def __init__(self, case: Case, make: Callable[[Any], Any], inputs: tuple[Any, ...], watch: Watch) -> None:
        """`inputs` are those that were recorded, with every device's draws alike."""
        self._case, self._watch, self._tape = case, watch, _HashingTape()
        self._values = self._plain(inputs)
        self.of_inputs = self._of_inputs(inputs)
        with _disable_current_modes():
            try:
                with self._tape:
                    copies = seeded_inputs(make, GPU)
            except Unrecordable:
                copies = None
            # Otherwise random values decide their shapes or their plain values.
            self.holds_for_any_draw = copies is not None and self._of_inputs(copies) == self.of_inputs
            self._outputs = self._reference(inputs, copies)

    def digest(self, *more: Any) -> str:
        """Each extra is left out where it is not used, so that such a case keeps the hash of its stored results."""
        case = self._case
        extras = [*more, case.check and self._code(case.check), not case.check_races and "races are allowed"]
        return digest_of(self._tape.steps, self._outputs, self._values, str(case.tolerance), *filter(None, extras))

    def _reference(self, inputs: tuple[Any, ...], copies: tuple[Any, ...] | None) -> Any:
        reference, tape = self._case.reference, self._tape
        with suppress(Exception, Unrecordable), eagerly(), tape:
            if copies is not None:
                return [tape.view(each) for each in tensors_in([copies, reference and call(reference, copies)])]
        return list(map(tensor_essence, tensors_in(inputs))), self._code(reference), self._watch.data_digest()

    def _of_inputs(self, inputs: tuple[Any, ...]) -> str:
        return digest_of([(tuple(each.shape), str(each.dtype)) for each in tensors_in(inputs)], self._plain(inputs))

    def _plain(self, inputs: tuple[Any, ...]) -> list[str]:
        return [self._code(value) if " at 0x" in repr(value) else repr(value) for value in _plain_values(inputs)]

    def _code(self, value: Any) -> str:
        found, watch = Fingerprint(value), self._watch
        files = [watch.read(path) for path in found.files()]
        return digest_of(found.parts, files, found.is_whole or (self._case.name, watch.source_digest()))


def _plain_values(nest: Any) -> Iterator[Any]:
    for value in nest.values() if isinstance(nest, Mapping) else nest:
        if isinstance(value, torch.nn.Module) or not tensors_in(value):
            yield value
        elif not isinstance(value, torch.Tensor):
            yield from _plain_values(value)
