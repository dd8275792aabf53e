"""What a case's output should be."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch

from ..case import Case
from ..suites.eager import eagerly
from ..suites.tensors import SEED, bits_of, call, tensors_in


class Reference:
    def __init__(self, case: Case, fresh_inputs: Callable[[], Sequence[Any]]) -> None:
        assert case.reference is not None
        self._function, self._fresh_inputs = case.reference, fresh_inputs
        # If it returns no tensor, the places of the inputs that it writes. Those are its outputs.
        self.written: list[int] = []
        inputs = fresh_inputs()
        self.inputs = tensors_in(inputs)
        before = _versions(self.inputs)
        try:
            # In full precision, and safe from later writes to the inputs.
            self.outputs = [output.clone() for output in self.run(inputs, nullcontext())]
        except Exception as error:
            raise RuntimeError("The case's reference raised an error.") from error
        # For each input, whether the reference leaves it as it was.
        self.spares = [old == new for old, new in zip(before, _versions(self.inputs), strict=True)]
        if not self.outputs:
            changed = changed_among(self.inputs, tensors_in(fresh_inputs()))
            self.spares = [is_spared and index not in changed for index, is_spared in enumerate(self.spares)]
            self.written = [index for index, is_spared in enumerate(self.spares) if not is_spared]
            self.outputs = [self.inputs[index].detach().clone() for index in self.written]
        if not self.outputs:
            raise TypeError("The case's reference must return a tensor or a tuple of tensors, or write to an input.")
        if case.check is None and any(map(_is_all_nan, self.outputs)):
            raise ValueError(
                "The case's reference is NaN throughout, so it checks nothing. Are the inputs initialised?"
            )
        is_reusable = all(self.spares) and not any(tensor.requires_grad for tensor in self.inputs)
        self._reusable = inputs if is_reusable else None

    def untouched_inputs(self) -> Sequence[Any]:
        """For another run of the reference."""
        return self._fresh_inputs() if self._reusable is None else self._reusable

    def run(self, inputs: Sequence[Any], arithmetic: AbstractContextManager[Any]) -> list[torch.Tensor]:
        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.allow_tf32 = False
        torch.manual_seed(SEED)
        with torch.enable_grad(), eagerly(), arithmetic:
            outputs = tensors_in(call(self._function, inputs))
        return [output.detach() for output in outputs or [tensors_in(inputs)[index] for index in self.written]]


def changed_among(after: Sequence[torch.Tensor], before: Sequence[torch.Tensor]) -> list[int]:
    return [index for index, pair in enumerate(zip(after, before, strict=True)) if not same_bits(*pair)]


def same_bits(one: torch.Tensor, other: torch.Tensor) -> bool:
    return torch.equal(bits_of(one), bits_of(other))


def _versions(tensors: Sequence[torch.Tensor]) -> list[int]:
    return [0 if tensor.is_inference() else tensor._version for tensor in tensors]


def _is_all_nan(output: torch.Tensor) -> bool:
    return output.is_floating_point() and output.numel() > 0 and bool(output.isnan().all())
