"""How far each element of a reference's outputs strays, over runs with noise."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch

from ..suites.tensors import tensors_in
from .noise import NoiseLevels, NoisyArithmetic, Opaque, RefuseEscapes
from .reference import Reference
from .tolerance import chunk_elements

RUNS = 24
# An element may be this many times as far off as it ever strayed. If the noise is as large as the kernel's errors,
# the 16 runs that are independent leave a right element outside about once in 10^11.
SPREADS = 8
# Multiplying afterwards would miss a kink or a jump close by, such as a ReLU's. So of every three runs, two have their
# noise multiplied instead, once with each sign. Each pair here is the gain of the noise and the factor of the result.
PATTERN = ((1, SPREADS), (SPREADS, 1.125), (-SPREADS, 1.125))
# Whole numbers move by jumps alone.
WHOLE_PATTERN = ((2 * SPREADS, 1), (2 * SPREADS, 1), (-2 * SPREADS, 1))
# If a run strays by this share of the whole output, the noise may not be the cause.
DOUBTFUL = 0.1
# A run of plain noise is kept at this many elements, for statistics of the whole output.
PROBES = 1 << 16


class Spread:
    """It grows one run at a time, since a few runs clear most kernels. The lists have an entry for each output."""

    def __init__(self, reference: Reference, noise: NoiseLevels) -> None:
        self.reference = reference
        self.arithmetic = NoisyArithmetic(noise)
        self.runs = 0
        self._expected = [flat_values(output) for output in reference.outputs]
        # How far off each element may be, by the runs so far.
        self.widths = [
            torch.zeros_like(each, dtype=torch.promote_types(each.dtype, torch.float32)) for each in self._expected
        ]
        self.probes = [_probes(expected) for expected in self._expected]
        # How far each probe strayed, in each run of plain noise.
        self.strays: list[list[torch.Tensor]] = [[] for _ in self._expected]

    def grow(self) -> None:
        """Raises Opaque if the reference does not run with noise."""
        pattern = WHOLE_PATTERN if self.arithmetic.noise.is_whole else PATTERN
        gain, factor = pattern[self.runs % len(pattern)]
        inputs = self.reference.untouched_inputs()
        self.arithmetic.start(tensors_in(inputs), seed=self.runs - (gain < 0), gain=gain)
        try:
            outputs = self.reference.run(inputs, self._noisy())
        except Exception as error:
            raise Opaque from error
        if [output.shape for output in outputs] != [output.shape for output in self.reference.outputs]:
            raise Opaque
        if not self.runs and self._is_far(outputs) and self._is_far(self._without_noise()):
            raise Opaque
        for index, output in enumerate(outputs):
            noisy = flat_values(output)
            if gain == 1:
                self.strays[index].append(self._stray(index, noisy))
            parts = (
                each.split(chunk_elements(noisy.device)) for each in (noisy, self._expected[index], self.widths[index])
            )
            for got, want, width in zip(*parts, strict=True):
                width.clamp_(min=(got - want).abs_().to(width.dtype).mul_(factor).nan_to_num_(0, 0, 0))
        self.runs += 1

    def usual(self, index: int) -> tuple[float, float]:
        """The median width and the lower quartile of the sizes, of the elements that stray at all."""
        probes = self.probes[index][self.widths[index][self.probes[index]] > 0]
        if not len(probes):
            return 0.0, 0.0
        sizes = self._expected[index][probes].abs()
        return float(self.widths[index][probes].median()), float(sizes.kthvalue(1 + len(sizes) // 4).values)

    def _stray(self, index: int, values: torch.Tensor) -> torch.Tensor:
        return (values[self.probes[index]] - self._expected[index][self.probes[index]]).nan_to_num_(0, 0, 0)

    def _is_far(self, outputs: list[torch.Tensor]) -> bool:
        return any(
            self._stray(index, flat_values(output)).double().norm()
            > DOUBTFUL * self._expected[index][self.probes[index]].double().nan_to_num(0, 0, 0).norm()
            for index, output in enumerate(outputs)
        )

    def _without_noise(self) -> list[torch.Tensor]:
        return self.reference.run(self.reference.untouched_inputs(), nullcontext())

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
