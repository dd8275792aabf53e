"""One tolerance for a whole output: a relative error in norm, and a multiple of it for each element."""

import math
from collections.abc import Sequence

import numpy as np
import torch

# The relative error, in norm, that a few roundings to a type leave. Keyed by the type's mantissa bits.
ROUNDING = {52: 1e-10, 23: 1e-4, 10: 2e-3, 7: 6e-3, 3: 5e-2, 2: 1e-1}
# Each step of a sum adds this much error at random. Hopper sums 8-bit products in about 14 bits.
FP32_STEP = 2.0**-23
FP8_STEP = 2.0**-14
# One element may be this many tolerances off: past any rounding, short of a K step dropped in a single tile.
ELEMENT_FACTOR = 8


def default_tolerance(
    inputs: Sequence[torch.Tensor], actual: torch.Tensor, expected: torch.Tensor, flops: float | None, mantissa: int
) -> float:
    """Rounding to the coarsest type on the way, or to `mantissa` bits, plus the error that such a sum gathers."""
    if not actual.is_floating_point():
        return 0.0
    floats = [tensor for tensor in inputs if tensor.is_floating_point()]
    # Kernels round what they hand from one product to the next to their 16-bit input type. 8-bit inputs are exact.
    passed_through = [actual, expected, *(tensor for tensor in floats if tensor.element_size() > 1)]
    mantissas = [_mantissa(tensor.dtype) for tensor in passed_through if tensor.is_floating_point()]
    mantissa = min(mantissa, *mantissas)
    largest = max((tensor.numel() for tensor in inputs), default=0)
    length = max((flops or 0) / 2, largest) / max(actual.numel(), 1)
    step = FP8_STEP if any(tensor.element_size() == 1 for tensor in floats) else min(FP32_STEP, 2.0**-mantissa)
    return math.hypot(ROUNDING.get(mantissa, 2.0**-mantissa), step * math.sqrt(length))


def chunk_elements(device: torch.device) -> int:
    """How much to work on at once: on the host, little enough to stay in its cache."""
    return 1 << (18 if device.type == "cpu" else 24)


def elements_differ(
    shape: Sequence[int], count: int, nans: int, first: int, got: float, want: float, bound: float | None = None
) -> str:
    """`first` is the flat index of the first such element, and the rest describe it."""
    index = [int(at) for at in np.unravel_index(first, tuple(shape) or (1,))]
    got_text, want_text = (f"{value:.7g}" if isinstance(value, float) else value for value in (got, want))
    within = "" if bound is None else f" to within {bound:.2g}"
    unwritten = f" {nans:,} are NaN, as unwritten elements are." if nans else ""
    return (
        f"differs from the reference in {count:,} of {math.prod(shape):,} elements: "
        f"{index} is {got_text}, not {want_text}{within}.{unwritten}"
    )


def beyond_tolerance(got: torch.Tensor, want: torch.Tensor, mask: torch.Tensor | None, tolerance: float) -> str | None:
    """What is wrong with the output, in words, or None. The mask chooses the elements that count."""
    if not got.numel():
        return None
    shape, width = got.shape, got.shape[-1] if got.dim() else 1
    # A lone row is as large as the whole, so it may be cut up like a column.
    width = 1 if width == got.numel() else width
    rows = max(1, chunk_elements(got.device) // width)
    wide = torch.float32 if got.is_floating_point() and got.element_size() < 4 else torch.float64
    if not (tolerance or got.is_floating_point() or want.is_floating_point()):
        wide = torch.int64
    gots, wants = got.reshape(-1, width).split(rows), want.reshape(-1, width).split(rows)
    typical = math.sqrt(sum(_square_sum(_finite(part.to(wide))) for part in wants) / want.numel())

    error_squares = reference_squares = 0.0
    off, unwritten, first = 0, 0, None
    for number, parts in enumerate(zip(gots, wants, strict=True)):
        a, e = (part.to(wide) for part in parts)
        if mask is not None:
            counted = mask.reshape(-1, width)[number * rows : (number + 1) * rows]
            a = torch.where(counted, a, e)
        size = _finite(e).abs()
        error = torch.where((a == e) | (a.isnan() & e.isnan()), 0, (a - e).abs())
        # An element that cancels to nothing still carries the error of its row's terms.
        has_rows = tolerance and width > 1
        row_size = torch.linalg.vector_norm(size, dim=1, keepdim=True, dtype=torch.float64) if has_rows else size
        scale = torch.maximum(size, (row_size / math.sqrt(width)).clamp(min=typical).to(wide))
        bad = ~(error <= ELEMENT_FACTOR * tolerance * scale + _least_step(got.dtype))
        if count := int(bad.sum()):
            at = int(bad.flatten().to(torch.uint8).argmax())
            first = first or (number * rows * width + at, a.flatten()[at].item(), e.flatten()[at].item())
            off, unwritten = off + count, unwritten + int((bad & a.isnan()).sum())
        error_squares += _square_sum((_finite(error) - _least_step(got.dtype)).clamp(min=0))
        reference_squares += _square_sum(size if mask is None else size * counted)

    if first:
        return elements_differ(shape, off, unwritten, *first)
    if error_squares > tolerance**2 * max(reference_squares, typical**2):
        relative = math.sqrt(error_squares / max(reference_squares, typical**2))
        return f"has a relative error of {relative:.2g}; the tolerance is {tolerance:.2g}."
    return None


def _mantissa(dtype: torch.dtype) -> int:
    return round(-math.log2(torch.finfo(dtype).eps))


def _least_step(dtype: torch.dtype) -> float:
    """Half the gap between subnormal values, where rounding stops being relative."""
    return torch.finfo(dtype).tiny * torch.finfo(dtype).eps / 2 if dtype.is_floating_point else 0


def _finite(values: torch.Tensor) -> torch.Tensor:
    return values.nan_to_num(0.0, 0.0, 0.0)


def _square_sum(values: torch.Tensor) -> float:
    return float(torch.linalg.vector_norm(values.double())) ** 2
