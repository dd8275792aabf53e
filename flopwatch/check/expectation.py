"""What a case should give, and whether some outputs agree with it."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import torch

from ..build.artifact import Artifact
from ..build.recipe import Recipe
from ..case import Case
from ..core.floats import MANTISSAS
from ..core.text import counted
from ..suites.tensors import bits_of, tensors_in
from .allowance import noises_for
from .bounds import Bounds, Errors
from .noise import NoiseLevels, Opaque
from .own_check import fault_by_own_check
from .reference import Reference, changed_among, same_bits
from .rounding import Rounding, rounding_of, rounding_of_unknown_code
from .spread import Spread
from .tolerance import beyond_tolerance, default_tolerance
from .unwritten import is_poison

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
        self._reference = None if case.reference is None else Reference(case, fresh_inputs)
        self.expected = self._reference.outputs if self._reference else []
        self._spreads: dict[NoiseLevels, Spread] = {}

    @cached_property
    def given(self) -> list[torch.Tensor]:
        """The inputs, for their types and sizes."""
        return self._reference.inputs if self._reference else tensors_in(self._fresh_inputs())

    def compare(
        self,
        outputs: Sequence[torch.Tensor],
        inputs: Sequence[Any],
        artifact: Artifact | None,
        picks: tuple[int, ...] = (),
        settled: Callable[[torch.Tensor], torch.Tensor] | None = None,
    ) -> Comparison:
        """`inputs` are as the launcher left them. A baseline has no artifact.

        `settled` gives the elements of an input or an output that count.
        """
        recipe = artifact.problem.recipe.choose(picks) if artifact and artifact.problem else None
        after, in_place = tensors_in(inputs), recipe.in_place if recipe else not outputs
        written, names = self._reference.written if self._reference else [], None
        if in_place or written:
            changed = changed_among(after, tensors_in(self._fresh_inputs()))
            # What returns its result and changes no input, as a baseline may, is held to what it returns.
            if in_place or changed:
                if fault := self._fault_of_places(changed):
                    return Comparison(fault)
                outputs = [after[index] for index in written or changed]
                names = [f"Input {index}" for index in written or changed]
        masks = list(map(settled, outputs)) if settled else None
        fault = self.fault(outputs, rounding_for(recipe, self.given), masks, names)
        return Comparison(fault, self._overwritten(after, outputs))

    def fault(
        self,
        outputs: Sequence[torch.Tensor],
        rounding: Rounding,
        masks: Sequence[torch.Tensor] | None = None,
        names: Sequence[str] | None = None,
    ) -> str | None:
        """What is wrong with the outputs of code that rounds so. Masks choose the elements that count."""
        outputs = [output.detach() for output in outputs]
        if self.case.check:
            return fault_by_own_check(self.case.check, outputs, self.expected, tensors_in(self._fresh_inputs()), masks)
        if len(outputs) != len(self.expected):
            return f"It returns {len(outputs)} tensors, and the reference {len(self.expected)}. {REMEDY}"
        for index, name in enumerate(names or output_names(len(outputs))):
            if fault := self._fault_of(index, outputs, rounding, masks[index] if masks else None):
                return f"{name} {fault} {REMEDY}"
        return None

    def _fault_of_places(self, changed: list[int]) -> str | None:
        """Of a launcher that works in place, and has changed the inputs at these places."""
        if self.case.check or self._reference is None:
            return None
        if written := self._reference.written:
            # An input that comes uninitialised is a workspace.
            stray = [index for index in changed if index not in written and not is_poison(self.given[index])]
            return f"It changes {_inputs(stray)}, which the reference leaves alone." if stray else None
        if len(changed) == len(self.expected):
            return None
        return (
            f"It returns nothing and changes {_inputs(changed)}, but the reference returns "
            f"{counted(len(self.expected), 'tensor')}. If the kernels are right, return their outputs from the "
            "launcher, or let the reference work in place too."
        )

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

        noises = noises_for(rounding, (got, want), [*outputs, *self.expected], self.given)
        fault = self._beyond_bounds(index, got, want, mask, *noises)
        spread = self._spreads.get(noises[0])
        if fault and rounding.values & rounding.factors and spread and not spread.arithmetic.has_products:
            # No noise has stood for the matrix instructions, whose factors the code rounds for any of its outputs.
            alone = noises_for(rounding, (got, want), (got, want), self.given)
            return self._beyond_bounds(index, got, want, mask, *alone)
        return fault

    def _beyond_bounds(
        self,
        index: int,
        got: torch.Tensor,
        want: torch.Tensor,
        mask: torch.Tensor | None,
        sure: NoiseLevels,
        narrow: NoiseLevels | None,
    ) -> str | None:
        errors = Errors(got, want, mask, sure.working)
        if not errors.suspects:
            return None
        if fault := errors.fault_beyond_any_bound():
            return fault

        def overall_fault() -> str | None:
            types = ((narrow or sure).working, sure.factors or sure.working)
            mantissa = min(max(MANTISSAS[name], MANTISSAS["bfloat16"]) for name in types)
            tolerance = default_tolerance(self.given, got, want, self.flops, mantissa)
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
        assert self._reference is not None
        if noise not in self._spreads:
            self._spreads[noise] = Spread(self._reference, noise)
        return self._spreads[noise]

    def _overwritten(self, inputs: list[torch.Tensor], outputs: Sequence[torch.Tensor]) -> str | None:
        returned = {output.untyped_storage().data_ptr() for output in outputs}
        rows = zip(inputs, self.given, self._reference.spares, strict=False) if self._reference else ()
        changed = [
            index
            for index, (after, before, is_spared) in enumerate(rows)
            if is_spared and after.untyped_storage().data_ptr() not in returned and not same_bits(after, before)
        ]
        return f"It overwrites {_inputs(changed)}, which the reference leaves alone." if changed else None


def rounding_for(recipe: Recipe | None, inputs: Sequence[torch.Tensor]) -> Rounding:
    """A baseline or a native launcher has no recipe."""
    if recipe:
        return rounding_of(recipe)
    is_nvidia = any(tensor.is_cuda for tensor in inputs) and not torch.version.hip
    return rounding_of_unknown_code((tensor.dtype for tensor in inputs), has_short_sums=is_nvidia)


def output_names(count: int) -> list[str]:
    return ["The output"] if count == 1 else [f"Output {index}" for index in range(count)]


def _inputs(places: Sequence[int]) -> str:
    return f"input{'s' * (len(places) > 1)} {', '.join(map(str, places))}" if places else "no input"
