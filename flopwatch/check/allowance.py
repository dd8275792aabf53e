"""Which of a kernel's roundings each of its outputs may show."""

from collections.abc import Sequence

import torch

from ..core.floats import coarsest, float_types
from .noise import NoiseLevels
from .rounding import EIGHTHS, HALVES, Rounding


def noises_for(
    rounding: Rounding, own: Sequence[torch.Tensor], outputs: Sequence[torch.Tensor], inputs: Sequence[torch.Tensor]
) -> tuple[NoiseLevels, NoiseLevels | None]:
    """What the code surely loses on the way to one output; and more, if it may also compute in a narrower type.

    `own` is that output of the kernel and of the reference, and `outputs` are all of both.
    """
    own_types, input_types = (float_types(tensor.dtype for tensor in each) for each in (own, inputs))
    is_whole = not own[0].is_floating_point()
    fine = "float64" if own_types | input_types == {"float64"} else "float32"
    # A conversion that another output needs says nothing about this one, unless this one is coarser still
    # or is made from a tensor of that type.
    is_coarse = is_whole or bool(own_types & EIGHTHS)
    others = frozenset() if is_coarse else float_types(tensor.dtype for tensor in outputs) - own_types
    handed_on = {narrow for output, narrow in rounding.handed_on if output in own_types}
    others -= handed_on
    values, atomics = rounding.values - others, rounding.atomics - others
    # Any 8-bit factor that the code does not convert was given so, and the reference has merely scaled it.
    factors = rounding.factors - (EIGHTHS - values) | handed_on
    sure = NoiseLevels(
        working=fine,
        factors=coarsest(factors) if factors else None,
        atomics=coarsest(atomics) if atomics else None,
        short_sums=rounding.short_sums,
        rough_functions=rounding.rough_functions,
        spared=others | own_types,
        is_whole=is_whole,
        products=coarsest(handed_on) if handed_on else None,
    )
    # A reference may spell a product in operators that are not known as one.
    narrow = ((values | own_types) & HALVES) | (factors & {"tf32"})
    if not narrow or (is_whole and not input_types):
        return sure, None
    return sure, sure._replace(working=coarsest(narrow), spared=others)
