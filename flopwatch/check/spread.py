"""How far each element of a reference's outputs strays, over runs with noise."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ..suites.tensors import tensors_in
from .noise import Noise, NoisyArithmetic, Opaque, RefuseEscapes
from .reference import Reference
from .tolerance import chunk_elements

# Every third run has the noise of the one before with its sign turned, so that a value on a rounding boundary is seen
# on both sides of it. That leaves 16 independent runs.
RUNS = 24
# Each run is kept whole at this many elements, for statistics of the whole output.
PROBES = 1 << 16


class Spread:
    """It grows one run at a time, since a few runs clear most kernels. The lists have an entry for each output."""

    def __init__(self, reference: Reference, noise: Noise) -> None:
        self.reference = reference
        self.arithmetic = NoisyArithmetic(noise)
        self.runs = 0
        self._expected = [flat_values(output) for output in reference.outputs]
        # The farthest that each element has strayed.
        self.widths = [torch.zeros_like(expected) for expected in self._expected]
        self.probes = [_probes(expected) for expected in self._expected]
        # How far each probe strayed, in each run.
        self.strays: list[list[torch.Tensor]] = [[] for _ in self._expected]

    def grow(self) -> None:
        """Raises Opaque if the reference does not run with noise."""
        is_mirror = self.runs % 3 == 1
        inputs = self.reference.untouched_inputs()
        self.arithmetic.start(tensors_in(inputs), self.runs - is_mirror, -1 if is_mirror else 1)
        try:
            outputs = self.reference.run(inputs, self._noisy())
        except Exception as error:
            raise Opaque from error
        if [output.shape for output in outputs] != [output.shape for output in self.reference.outputs]:
            raise Opaque
        for index, output in enumerate(outputs):
            noisy, expected, probes = flat_values(output), self._expected[index], self.probes[index]
            self.strays[index].append((noisy[probes] - expected[probes]).nan_to_num_(0, 0, 0))
            parts = (each.split(chunk_elements(noisy.device)) for each in (noisy, expected, self.widths[index]))
            for got, want, width in zip(*parts, strict=True):
                width.clamp_(min=(got - want).abs_().nan_to_num_(0, 0, 0))
        self.runs += 1

    @contextmanager
    def _noisy(self) -> Iterator[None]:
        with RefuseEscapes(), self.arithmetic:
            yield


def flat_values(tensor: torch.Tensor) -> torch.Tensor:
    """In a type that holds their differences."""
    return tensor.reshape(-1).to(wide_type(tensor))


def wide_type(*tensors: torch.Tensor) -> torch.dtype:
    if all(tensor.element_size() < (8 if tensor.is_floating_point() else 4) for tensor in tensors):
        return torch.float32
    return torch.float64 if any(tensor.is_floating_point() for tensor in tensors) else torch.int64


def _probes(values: torch.Tensor) -> torch.Tensor:
    if len(values) <= PROBES:
        return torch.arange(len(values), device=values.device)
    return torch.randint(len(values), (PROBES,), generator=torch.Generator().manual_seed(0), device="cpu").to(
        values.device
    )
