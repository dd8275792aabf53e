"""What a case should give, and whether some outputs agree with it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from ..build.artifact import Artifact
from ..case import Case
from ..core.floats import MANTISSAS
from ..suites.tensors import bits_of, tensors_in
from .allowance import noises_for
from .bounds import Bounds, Errors
from .noise import NoiseLevels, Opaque
from .own_check import fault_by_own_check
from .reference import Reference
from .rounding import Rounding, rounding_of, rounding_of_unknown_code
from .spread import Spread
from .tolerance import beyond_tolerance, default_tolerance

REMEDY = "If it is right all the same, set the case's tolerance=, or its check= where several answers are right (ties)."


class Comparison(NamedTuple):
    # What is wrong, if anything.
    fault: str | None = None
    # What is worth knowing though it is not wrong.
    note: str | None = None


class Expectation:
    def __init__(self, case: Case, fresh_inputs: Callable[[], Sequence[Any]], is_small: bool = False) -> None:
        """`fresh_inputs` gives an untouched copy of the same inputs on every call."""
        self.case = case
        self.flops = None if is_small else case.flops
        self._fresh_inputs = fresh_inputs
        self._reference = Reference(case, fresh_inputs)
        self.expected = self._reference.outputs
        self._spreads: dict[NoiseLevels, Spread] = {}

    def compare(
        self,
        outputs: Sequence[torch.Tensor],
        inputs: Sequence[Any],
        artifact: Artifact | None,
        picks: tuple[int, ...] = (),
        masks: Sequence[torch.Tensor] | None = None,
    ) -> Comparison:
        """`inputs` are as the launcher left them. A baseline has no artifact. Masks choose the elements that count."""
        if artifact and artifact.problem:
            rounding = rounding_of(artifact.problem.recipe.choose(picks))
        else:
            given = self._reference.inputs
            is_nvidia = any(tensor.is_cuda for tensor in given) and not torch.version.hip
            rounding = rounding_of_unknown_code((tensor.dtype for tensor in given), has_short_sums=is_nvidia)
        return Comparison(self.fault(outputs, rounding, masks), self._overwritten(tensors_in(inputs), outputs))

    def fault(
        self, outputs: Sequence[torch.Tensor], rounding: Rounding, masks: Sequence[torch.Tensor] | None = None
    ) -> str | None:
        """What is wrong with the outputs of code that rounds so."""
        outputs = [output.detach() for output in outputs]
        if self.case.check:
            return fault_by_own_check(self.case.check, outputs, self.expected, tensors_in(self._fresh_inputs()), masks)
        if len(outputs) != len(self.expected):
            return f"It returns {len(outputs)} tensors, and the reference {len(self.expected)}. {REMEDY}"
        for index in range(len(outputs)):
            if fault := self._fault_of(index, outputs, rounding, masks[index] if masks else None):
                return f"{f'Output {index}' if len(outputs) > 1 else 'The output'} {fault} {REMEDY}"
        return None

    def _fault_of(
        self, index: int, outputs: list[torch.Tensor], rounding: Rounding, mask: torch.Tensor | None
    ) -> str | None:
        got, want = outputs[index], self.expected[index].to(outputs[index].device)
        if got.shape != want.shape and not got.numel() == want.numel() == 1:
            return f"has shape {tuple(got.shape)}, and the reference {tuple(want.shape)}."
        if got.dtype == torch.bool:
            # The poison of an unwritten element would read as true.
            is_unwritten = bits_of(got) > 1
            if count := int((is_unwritten if mask is None else is_unwritten & mask).sum()):
                return f"is neither true nor false in {count:,} of {got.numel():,} elements, as unwritten ones are."
        if got.is_complex() and want.is_complex():
            got, want = (torch.view_as_real(tensor.resolve_conj()) for tensor in (got, want))
            mask = None if mask is None else mask[..., None].expand(got.shape)
        if self.case.tolerance is not None:
            return beyond_tolerance(got, want, mask, self.case.tolerance)

        sure, narrow = noises_for(rounding, (got, want), [*outputs, *self.expected], self._reference.inputs)
        errors = Errors(got, want, mask, sure.working)
        if not errors.suspects:
            return None
        if fault := errors.fault_beyond_any_bound():
            return fault

        def overall_fault() -> str | None:
            types = ((narrow or sure).working, sure.factors or sure.working)
            mantissa = min(max(MANTISSAS[name], MANTISSAS["bfloat16"]) for name in types)
            tolerance = default_tolerance(self._reference.inputs, got, want, self.flops, mantissa)
            return beyond_tolerance(got, want, mask, tolerance)

        try:
            # 16-bit noise in every operator can swamp a result, so it only explains errors that are small overall.
            if narrow and errors.is_whole:
                if Bounds(errors, self._spread(narrow), index, most=1).fault() is None:
                    return None
            elif narrow and not overall_fault():
                return Bounds(errors, self._spread(narrow), index).fault()
            return Bounds(errors, self._spread(sure), index).fault()
        except Opaque:
            return overall_fault()

    def _spread(self, noise: NoiseLevels) -> Spread:
        if noise not in self._spreads:
            self._spreads[noise] = Spread(self._reference, noise)
        return self._spreads[noise]

    def _overwritten(self, inputs: list[torch.Tensor], outputs: Sequence[torch.Tensor]) -> str | None:
        returned = {output.untyped_storage().data_ptr() for output in outputs}
        rows = zip(inputs, self._reference.inputs, self._reference.spares, strict=False)
        changed = [
            str(index)
            for index, (after, before, is_spared) in enumerate(rows)
            if is_spared and after.untyped_storage().data_ptr() not in returned and not _same_bits(after, before)
        ]
        if not changed:
            return None
        return f"It overwrites input{'s' * (len(changed) > 1)} {', '.join(changed)}, which the reference leaves alone."


def _same_bits(one: torch.Tensor, other: torch.Tensor) -> bool:
    return torch.equal(bits_of(one), bits_of(other))
