"""The tolerances of a script. Its comparison has to be short, so it is coarser than flopwatch's own."""

import math

import torch

from ...case import Case
from ...core.floats import MANTISSAS, float_types

# A few roundings to the coarsest type, in units of its last place.
ROUNDINGS = 1.5
# Functions such as exp are not exact to the last place of fp32.
FINEST = {"float64": 1e-10, "float32": 1e-4}
# Each step of a sum adds this much error at random. Hopper sums 8-bit products in about 14 bits.
STEP, SHORT_STEP = 2.0**-23, 2.0**-14


def tolerances(
    case: Case, inputs: list[torch.Tensor], outputs: list[torch.Tensor], rounding: str | None
) -> list[float]:
    """The relative error that each output may have. `rounding` is the coarsest type that the code rounds to."""
    if case.tolerance is not None:
        return [float(case.tolerance)] * len(outputs)
    # Code that converts to 8 bits does so for an output, which then has that type itself.
    on_the_way = {name for name in float_types([rounding]) if MANTISSAS[name] >= MANTISSAS["bfloat16"]}
    on_the_way |= float_types(tensor.dtype for tensor in inputs if tensor.element_size() > 1)
    terms = max([(case.flops or 0) / 2, *(tensor.numel() for tensor in inputs)])
    step = SHORT_STEP if any(t.is_floating_point() and t.element_size() == 1 for t in inputs) else STEP

    def of(output: torch.Tensor) -> float:
        types = on_the_way | float_types([output.dtype])
        rounded = max(FINEST.get(name, ROUNDINGS * 2.0 ** -MANTISSAS[name]) for name in types)
        summed = 0 if types == {"float64"} else step * math.sqrt(terms / max(output.numel(), 1))
        return float(f"{math.hypot(rounded, summed):.2g}")

    return [of(output) if output.is_floating_point() else 0 for output in outputs]
