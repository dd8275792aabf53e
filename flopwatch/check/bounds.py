"""Holds each element of an output to a bound of its own. docs/method/measuring.md gives the reasoning."""

import math

import torch

from ..core.floats import MANTISSAS, coarsest, float_types
from ..suites.tensors import bits_of
from .spread import RUNS, SPREADS, Spread, wide_type
from .tolerance import ROUNDING, chunk_elements, elements_differ

# The errors of all elements together may be this many times those of a noisy run: in norm, and in their common factor.
NORMS, SLOPES = 2, 4
# Fewer elements say nothing about a norm.
LEAST_FOR_NORM = 64
# A type without a mantissa, such as that of a block's scale, may not simply be a power of two off.
MOST_STEP = 0.25
# In 16-bit arithmetic, one operator of the reference may be several roundings.
NARROW_STEPS = 3
# After this many runs, so many elements so far outside their bounds are no chance, unless they are still thinning out.
HOPELESS_RUNS, HOPELESS_ELEMENTS, HOPELESS_FACTOR = 6, 1024, 4


class Errors:
    """One output's errors. The suspects are the elements that the rounding of the output itself does not explain."""

    def __init__(self, got: torch.Tensor, want: torch.Tensor, mask: torch.Tensor | None, fine: str) -> None:
        self.shape, self.is_whole = got.shape, not got.is_floating_point()
        self.got, self.want = got.reshape(-1), want.reshape(-1)
        self.mask = None if mask is None else mask.reshape(-1)
        self.coarsest = coarsest(float_types([got.dtype, want.dtype]) | {fine})
        self.fine_step = ROUNDING[MANTISSAS[fine]]
        self.step = 0.0 if self.is_whole else max(min(2.0 ** -MANTISSAS[self.coarsest], MOST_STEP), self.fine_step)
        self.floor = 0.0 if self.is_whole else max(map(underflow, (got, want)))
        size = chunk_elements(got.device)
        found = (self._suspects_in(slice(start, start + size)) for start in range(0, got.numel(), size))
        # Flat indices, in batches.
        self.suspects = [batch for batch in found if len(batch)]

    def fault_beyond_any_bound(self) -> str | None:
        """A NaN or an infinity where there should be none, or the reverse."""
        lost = [batch[self.at(batch)[0].isinf()] for batch in self.suspects]
        return self.describe(lost) if any(map(len, lost)) else None

    def at(self, where: torch.Tensor | slice) -> tuple[torch.Tensor, torch.Tensor]:
        """The signed errors there, infinite for a stray NaN; and the expected values, zero unless they are finite."""
        wide = wide_type(self.got, self.want)
        got, want = (_gathered(tensor, where).to(wide) for tensor in (self.got, self.want))
        if wide.is_floating_point and not bool((got - want).sum().isfinite()):
            is_same = (got == want) | (got.isnan() & want.isnan())
            if not self.is_whole:
                got, want = _within_range(got, want, torch.finfo(self.got.dtype).max)
            error, want = (got - want).nan_to_num(math.inf, math.inf, -math.inf), want.nan_to_num(0, 0, 0)
            error = error.masked_fill(is_same, 0)
        else:
            if not self.is_whole and self.got.element_size() < 4:
                want = want.clamp(torch.finfo(self.got.dtype).min, torch.finfo(self.got.dtype).max)
            error = got - want if wide.is_floating_point else (got - want).double()
        return error if self.mask is None else error.masked_fill(~self.mask[where], 0), want

    def describe(self, batches: list[torch.Tensor], bound: float | None = None) -> str:
        """`bound` is that of the first of these elements."""
        first = next(filter(len, batches))[:1]
        got, want = (_gathered(tensor, first).to(wide_type(tensor)).item() for tensor in (self.got, self.want))
        nans = sum(int(_gathered(self.got, batch).float().isnan().sum()) for batch in batches)
        return elements_differ(self.shape, sum(map(len, batches)), nans, int(first), got, want, bound)

    def _suspects_in(self, part: slice) -> torch.Tensor:
        error, want = self.at(part)
        is_suspect = error != 0 if self.is_whole else error.abs_() > want.abs().mul_(self.step).add_(self.floor)
        return is_suspect.nonzero().flatten() + part.start


class Bounds:
    """The bounds of one output, which widen as the spread grows."""

    def __init__(self, errors: Errors, spread: Spread, index: int, most: float = math.inf) -> None:
        """No element may be more than `most` off."""
        self.errors, self.spread, self.index, self.most = errors, spread, index, most
        working = spread.arithmetic.noise.working
        is_narrow = not errors.is_whole and MANTISSAS[working] < MANTISSAS["float32"]
        self.step = max(errors.step, NARROW_STEPS * 2.0 ** -MANTISSAS[working] * is_narrow)
        self.usual_slope = ROUNDING.get(MANTISSAS[coarsest({errors.coarsest, working})], 1.0)

    def fault(self) -> str | None:
        """Runs the reference with noise until that explains the errors, or can no longer be hoped to."""
        if not self.spread.runs:
            self.spread.grow()
        if not all(map(self._explains, self.errors.suspects)):
            outside = [self._outside(batch) for batch in self.errors.suspects]
            first = next(filter(len, outside))[:1]
            bound = None if self.errors.is_whole else float(self.at(first, self.errors.at(first)[1]))
            return self.errors.describe(outside, bound)
        while (fault := self._fault_of_all()) and self.spread.runs < RUNS:
            self.spread.grow()
        return fault

    def at(self, where: torch.Tensor, want: torch.Tensor) -> torch.Tensor:
        width = self.spread.widths[self.index][where].to(want.device)
        if self.errors.is_whole:
            return width.double().round().clamp(max=self.most)
        # A kernel may reach by cancellation what the reference gets directly. A plain zero strays in no run at all.
        usual_width, small_value = self.spread.usual(self.index)
        width = width.masked_fill((want == 0) & (width == 0), usual_width)
        width = width.clamp(min=self.errors.fine_step * small_value)
        return self.step * want.abs() + width + self.errors.floor

    def statistics(self) -> tuple[float, float, float, float]:
        """The slope of the errors and its limit, then their norm and its limit. Each is weighed by its bound."""
        errors, probes = self.errors, self.spread.probes[self.index].to(self.errors.got.device)
        error, want = errors.at(probes)
        strays = torch.stack(self.spread.strays[self.index]).to(want.device)
        # Constants, such as those of a mask, would only thin the errors out.
        counts = (strays != 0).any(0) | (error.abs() > errors.step / 2 * want.abs())
        counts &= True if errors.mask is None else errors.mask[probes]
        bound = self.at(probes, want)[counts].double()
        error, want, strays = (each[..., counts] / bound for each in (error, want, strays))

        weight = max(float(want @ want), 1e-30)
        usual = max(self.usual_slope, self.spread.arithmetic.drift)
        slope_limit = usual + SLOPES * float((strays @ want).abs().max()) / weight + weight**-0.5
        slope = float(error @ want) / weight
        unexplained = ((error - slope * want).abs() - self.step * want.abs() - errors.floor / bound).clamp(min=0)
        norm_limit = NORMS * float(strays.norm(dim=1).max()) + math.sqrt(LEAST_FOR_NORM) / SPREADS
        return slope, slope_limit, float(unexplained.norm()), norm_limit

    def _explains(self, suspects: torch.Tensor) -> bool:
        far = []
        while len(suspects := self._outside(suspects)):
            far.append(len(self._outside(suspects, HOPELESS_FACTOR)))
            if self.spread.runs == RUNS or _is_hopeless(far):
                return False
            self.spread.grow()
        return True

    def _outside(self, suspects: torch.Tensor, factor: int = 1) -> torch.Tensor:
        error, want = self.errors.at(suspects)
        return suspects[error.abs() > factor * self.at(suspects, want)]

    def _fault_of_all(self) -> str | None:
        """Errors too small to show in any one element."""
        if self.errors.is_whole:
            return None
        slope, slope_limit, norm, norm_limit = self.statistics()
        if abs(slope) > slope_limit:
            size = "large" if slope > 0 else "small"
            return (
                f"is {100 * abs(slope):.2g}% too {size} on the whole, where rounding explains {100 * slope_limit:.2g}%."
            )
        if norm > norm_limit:
            return f"has {norm / norm_limit:.2g} times the error that rounding explains, over all its elements."
        return None


def _is_hopeless(far: list[int]) -> bool:
    return len(far) >= HOPELESS_RUNS and far[-1] >= max(HOPELESS_ELEMENTS, 0.8 * far[-4])


def underflow(tensor: torch.Tensor) -> float:
    """Wide types may be flushed to zero below their normal range. Narrow ones lose a few of their least steps."""
    if not tensor.is_floating_point():
        return 0.0
    info = torch.finfo(tensor.dtype)
    return info.tiny * (1 if info.tiny < 1e-30 else info.eps * tensor.element_size() ** 2)


def _within_range(got: torch.Tensor, want: torch.Tensor, largest: float) -> tuple[torch.Tensor, torch.Tensor]:
    """A finite value beyond the output's type may come out as its largest, or as infinity."""
    is_beyond = want.isfinite() & (want.abs() >= largest)
    return got.where(~is_beyond, got.clamp(-largest, largest)), want.where(~is_beyond, want.clamp(-largest, largest))


def _gathered(tensor: torch.Tensor, where: torch.Tensor | slice) -> torch.Tensor:
    """torch cannot index every type, but it can their bits."""
    return bits_of(tensor)[where].view(tensor.dtype)
