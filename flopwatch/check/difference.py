"""Whether rounding explains how two versions of one output differ. docs/method/measuring.md gives the reasoning."""

import math

import numpy as np
import torch

from ..core.floats import MANTISSAS, float_type
from ..suites.tensors import bits_of
from .bounds import underflow
from .spread import SPREADS, wide_type
from .tolerance import ELEMENT_FACTOR

# The differences together may be this many times the strays: in norm, and in their common factor.
NORMS, SLOPES = 1.25, 4
# A nudge is several roundings. But whole numbers, and values that stray by this share of themselves, may stray no
# further for a larger nudge, and so are allowed more.
SWAMPED, SWAMPED_NORMS = 0.1, 4
# Whole numbers may differ only where they stray. A few runs miss a tie, but not this share of them.
MOST_STEADY = 0.25
# Where so many elements differ, a norm this far beyond its limit will not be explained by more runs.
HOPELESS_ELEMENTS, HOPELESS_FACTOR = 64, 4


class OutputDifference:
    """Only the elements that differ are looked at, so a constant such as a mask's -1e9 loosens nothing.

    `tolerance` is the relative difference that the types explain. `counted` chooses the elements that count.
    """

    def __init__(self, old: torch.Tensor, new: torch.Tensor, counted: torch.Tensor, tolerance: float) -> None:
        old, new = _numbers(old), _numbers(new)
        self._shape, self._is_whole, self.tolerance = old.shape, not old.is_floating_point(), tolerance
        counted = counted if counted.shape == old.shape else counted[..., None].expand(old.shape)
        self._total, self._wide = int(counted.sum()), wide_type(old, new)
        self._largest, self._least = _range_of(old, new)
        is_other = bits_of(old) != bits_of(new) if old.dtype == new.dtype else torch.ones_like(counted)
        where = (is_other & counted).flatten().nonzero().flatten()
        self._old, self._new = self._at(old, where), self._at(new, where)
        differs = self._from_old(self._new) != 0
        self._where, self._old, self._new = where[differs], self._old[differs], self._new[differs]
        self._error, self._values = self._from_old(self._new), self._old.double().nan_to_num(0, 0, 0)
        # How far each element of the old output has strayed, and the greatest common factor of one run's strays.
        self._strays, self._stray_slope = torch.zeros_like(self._error), 0.0

    def allow_for(self, strayed: torch.Tensor) -> None:
        """Takes the old output from inputs that were moved by as much as rounding moves them."""
        stray = self._from_old(self._at(_numbers(strayed), self._where))
        self._strays = self._strays.maximum(stray.abs())
        self._stray_slope = max(self._stray_slope, abs(self._slope(stray)))

    @property
    def is_hopeless(self) -> bool:
        return len(self._where) >= HOPELESS_ELEMENTS and self._norm() > HOPELESS_FACTOR * self._norm_limit()

    @property
    def is_reordering(self) -> bool:
        return torch.equal(self._old.sort().values, self._new.sort().values)

    def unexplained(self) -> str | None:
        """In words, what rounding does not explain."""
        if not (count := len(self._where)):
            return None
        # An element that cancels to nothing still carries the error of terms as large as the others.
        sizes, strays = (each.abs().clamp(min=_norm(each) / math.sqrt(count)) for each in (self._values, self._strays))
        bounds = ELEMENT_FACTOR * self.tolerance * sizes + SPREADS * strays + self._least
        is_beyond = self._error.abs() > bounds
        if self._is_whole and float((self._strays == 0).double().mean()) > MOST_STEADY:
            is_beyond |= self._strays == 0
        if is_beyond.any():
            at = int((self._error.abs() / bounds).nan_to_num(0).masked_fill(~is_beyond, 0).argmax())
            index = [int(each) for each in np.unravel_index(int(self._where[at]), self._shape or (1,))]
            new, old = (f"{each[at].item():.{17 if self._is_whole else 7}g}" for each in (self._new, self._old))
            return (
                f"in {int(is_beyond.sum()):,} of the {self._total:,} elements compared, by more than rounding "
                f"explains: {index} is {new}, and was {old}."
            )
        among = f"{count:,} of the {self._total:,} elements compared"
        slope, limit = self._slope(self._error), self.tolerance + SLOPES * self._stray_slope
        if abs(slope) > limit and count >= HOPELESS_ELEMENTS:
            how = f"{100 * abs(slope):.2g}% {'larger' if slope > 0 else 'smaller'}"
            return f"in {among}: they are {how} on the whole, where rounding explains {100 * limit:.2g}%."
        if self._norm() > self._norm_limit():
            return f"in {among}, by {self._norm() / self._norm_limit():.2g} times what rounding explains in norm."
        return None

    def _norm(self) -> float:
        return _norm((self._error.abs() - self._least).clamp(min=0))

    def _norm_limit(self) -> float:
        size, strays = _norm(self._values), _norm(self._strays)
        factor = SWAMPED_NORMS if self._is_whole or strays > SWAMPED * size else NORMS
        return math.hypot(self.tolerance * size, factor * strays)

    def _slope(self, errors: torch.Tensor) -> float:
        beyond_underflow = errors.nan_to_num(0, 0, 0).masked_fill(errors.abs() <= self._least, 0)
        return float(beyond_underflow @ self._values) / max(float(self._values @ self._values), math.ulp(0))

    def _at(self, tensor: torch.Tensor, where: torch.Tensor) -> torch.Tensor:
        return bits_of(tensor).flatten()[where].view(tensor.dtype).to(self._wide)

    def _from_old(self, values: torch.Tensor) -> torch.Tensor:
        """A NaN equals a NaN, and is infinitely far from a number. An overflow is as good as the largest number."""
        if not self._wide.is_floating_point:
            return (values - self._old).double()
        one, other = (each.clamp(-self._largest, self._largest).double() for each in (values, self._old))
        return (one - other).nan_to_num(math.inf, math.inf, -math.inf).masked_fill(one.isnan() & other.isnan(), 0)


def _numbers(tensor: torch.Tensor) -> torch.Tensor:
    """In a type that torch can convert. Two floats that share a byte count as one whole number."""
    if tensor.is_complex():
        return torch.view_as_real(tensor.detach().resolve_conj())
    is_packed = MANTISSAS.get(float_type(tensor.dtype) or "", 2) < 2
    return bits_of(tensor) if is_packed or tensor.dtype == torch.bool else tensor.detach()


def _range_of(*tensors: torch.Tensor) -> tuple[float, float]:
    """The largest number that both types hold, and the difference that underflow explains."""
    floats = [tensor for tensor in tensors if tensor.is_floating_point()]
    largest = min((torch.finfo(tensor.dtype).max for tensor in floats), default=math.inf)
    return largest, max(map(underflow, tensors))


def _norm(values: torch.Tensor) -> float:
    return float(values.nan_to_num(0, 0, 0).norm())
