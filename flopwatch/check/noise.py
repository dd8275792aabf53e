"""Runs a reference with random errors in each of its operators, as large as those that a kernel may make there."""

import math
import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ..core.floats import MANTISSAS, coarsest, float_type
from . import operators
from .operators import Role
from .rounding import HALVES
from .tolerance import chunk_elements

# The deviation of one rounding, as a fraction. Those of fp32 and fp64 allow for approximate functions, and tf32 is cut
# off, not rounded.
DEVIATIONS = {name: 2.0**-bits / 4 for name, bits in MANTISSAS.items()} | {
    "float64": 2.0**-48,
    "float32": 2.0**-21,
    "tf32": 2.0**-11,
}
# What each term adds to the error of a short sum, such as Hopper's of 8-bit products.
SHORT_SUM_DEVIATION = 2.0**-14.5
# Matrix instructions cut bits off, so this many of a product's deviations may be one common factor.
DRIFT = 3
# How many roundings in a row a sum may have: in a 16-bit type, and in atomics for a plain sum and for a product.
NARROW_CHAIN, ATOMIC_CHAIN, ATOMIC_PIECES = 32, 256, 32
# A prime, so that the noise repeats in step with no row.
PERIOD = 65_521
# So many elements mostly show that a tensor is not exact.
GLANCE = 1024


class NoiseLevels(NamedTuple):
    """The errors to allow for. Types are keys of MANTISSAS."""

    # Any value may be rounded to this type.
    working: str
    # A product's factors may be rounded to this one, and a sum may be added up atomically in that one.
    factors: str | None = None
    atomics: str | None = None
    short_sums: bool = False
    rough_functions: bool = False
    # The reference's own rounding to these types is meant for other outputs, and does not count.
    spared: frozenset[str] = frozenset()
    # It is for an output of whole numbers.
    is_whole: bool = False
    # A product's result may be stored in this type for a later step.
    products: str | None = None


class Opaque(Exception):
    """The reference computes where no noise reaches, or does not give the same twice."""


class RefuseEscapes(torch.overrides.TorchFunctionMode):
    """Notices floats that leave torch, for numpy or for another kernel."""

    ESCAPES = frozenset({"numpy", "__array__", "__dlpack__", "tolist", "data_ptr"})

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", None) in self.ESCAPES and args[0].is_floating_point():
            raise Opaque
        return func(*args, **(kwargs or {}))


class NoisyArithmetic(TorchDispatchMode):
    """Call `start` before each run. What one run shows of the reference can only raise the noise of the next."""

    def __init__(self, noise: NoiseLevels) -> None:
        super().__init__()
        self.noise = noise
        self.fine = "float64" if noise.working == "float64" else "float32"
        self.working = noise.working
        # By what fraction the products seen so far may all be too small.
        self.drift = 0.0
        self.has_products = self._rounds_factors = False

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Or else torch imports its compiler, which takes seconds."""
        return False

    def start(self, inputs: Sequence[torch.Tensor], seed: int, gain: int) -> None:
        """The gain multiplies all noise, and may be negative."""
        self._given = set(map(_address, inputs))
        self._last_sum = torch.ones((), device="cpu")
        self._random = random.Random(seed)
        normal = torch.randn(PERIOD, generator=torch.Generator().manual_seed(seed), device="cpu", dtype=torch.float32)
        self._normal = (normal if gain > 0 else -normal).repeat(2)
        self._gain = abs(gain)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        args, kwargs, role = operators.with_indices_in_range(func, list(args)), kwargs or {}, operators.role_of(func)
        floats = {at: arg for at, arg in enumerate(args) if _is_float(arg)}
        is_complex = any(isinstance(arg, torch.Tensor) and arg.is_complex() for arg in args)
        if is_complex or (floats and func.namespace != "aten"):
            raise Opaque
        if role is Role.MOVES or not floats or self._is_exact_work(func, role, floats, kwargs):
            return func(*args, **kwargs)
        if role in (Role.SUMS, Role.MULTIPLIES, Role.ATTENDS):
            result = self._sum(func, role, args, kwargs, floats)
        else:
            deviation = self._deviation(role, list(floats.values()))
            result = self._call(func, args, kwargs, dict.fromkeys(floats, deviation), underflows=len(floats) > 1)
        if not _is_float(result):
            return result
        if role is Role.CANCELS:
            rough = {"float16"} if self.noise.rough_functions else set()
            self._shift(result, DEVIATIONS[coarsest({self.working} | rough)])
        self._allow_for_attention(operators.name_of(func), args, result)
        if (own := float_type(result.dtype)) in HALVES - self.noise.spared:
            self._scale_in_place(result, DEVIATIONS[own])
        return result

    def _allow_for_attention(self, name: str, args: list[Any], result: torch.Tensor) -> None:
        """Softmax's gradient takes a row's weighted sum from the row, and a peak's error cancels itself.

        Attention's kernels get that sum from their output instead, with an error that goes with the whole row.
        """
        if name == "sum":
            self._last_sum = result
        if name == "_softmax_backward_data":
            rows, weights, dim = args[:3]
        elif (
            name == "sub"
            and all(map(_is_float, args))
            and args[0].dim()
            and _address(args[1]) == _address(self._last_sum)
        ):
            rows, weights, dim = args[0], 1, -1
        else:
            return
        deviation = DEVIATIONS[coarsest({self.working, self.noise.factors or self.working})]
        size = rows.float().square().mean(dim, keepdim=True).sqrt()
        result.add_(self._noise_like(size, deviation * self._gain) * size * weights)

    def _is_exact_work(self, func: Any, role: Role, floats: dict[int, torch.Tensor], kwargs: dict[str, Any]) -> bool:
        """Widening, and arithmetic on whole numbers, such as indices and codes."""
        if operators.name_of(func) == "_to_copy":
            target = float_type(kwargs.get("dtype") or floats[0].dtype)
            if target and MANTISSAS[target] >= _mantissa(floats[0]):
                return True
        if role not in (Role.POINTWISE, Role.STEPS, Role.PICKS):
            is_plain = self.working == self.fine and not (self.noise.atomics or self.noise.short_sums)
            if role not in (Role.SUMS, Role.MULTIPLIES) or not is_plain:
                return False
        factors = self.noise.factors if role is Role.MULTIPLIES else None
        limit = 2.0 ** (MANTISSAS[factors or self.working] + 1)
        return all(
            _holds(tensor, lambda part: (part == part.round()) & (part.abs() <= limit)) for tensor in floats.values()
        )

    def _deviation(self, role: Role, floats: list[torch.Tensor]) -> float:
        """A kernel may group several operands in another way, but has no cause to round a lone one that fits."""
        bits = min(MANTISSAS[self.working], MANTISSAS["float16"])
        if role is Role.PICKS:
            is_settled = all(_address(t) in self._given or _fits(t, bits) for t in floats)
            return 0.0 if is_settled else DEVIATIONS[self.working]
        may_stay = self.working != self.fine and role is not Role.COMPUTES and len(floats) == 1
        return DEVIATIONS[self.fine if may_stay and _fits(floats[0], bits) else self.working]

    def _sum(self, func: Any, role: Role, args: list[Any], kwargs: Any, floats: dict[int, torch.Tensor]) -> Any:
        """A sum's error goes with its terms where they cancel, and with its result where they do not."""
        own_type = kwargs.get("dtype") or next(iter(floats.values())).dtype
        if is_widened := operators.takes_fp32(func) and own_type.itemsize < 4:
            kwargs = {key: value for key, value in kwargs.items() if key != "dtype"}
        if operators.takes_fp32(func):
            args = [arg.float() if _is_float(arg) and arg.element_size() < 4 else arg for arg in args]
        error = self._sum_deviation(role, operators.terms_of(func, args))
        deviations = dict.fromkeys(floats, error)
        if role is not Role.SUMS:
            self.has_products = True
            places = operators.factor_places(func) if role is Role.MULTIPLIES else tuple(floats)
            rounded = self._factor_deviations({at: args[at] for at in places if at in floats}, role)
            # One factor of a plain product is enough to carry the error of its sum.
            carriers = places[:1] if role is Role.MULTIPLIES else places
            deviations |= {at: max(rounded[at], error * (at in carriers)) for at in rounded}
            error = max([error, *rounded.values()])
            self.drift = max(self.drift, error * (1 if self.noise.short_sums else DRIFT))
        result = self._call(func, args, kwargs, deviations, underflows=role is not Role.SUMS)
        if not _is_float(result):
            return result
        stored = self.noise.products if role is Role.MULTIPLIES else None
        self._scale_in_place(result, max(error, DEVIATIONS[stored] if stored else 0.0))
        if role is Role.MULTIPLIES and all(args[at].element_size() < 4 for at in operators.factor_places(func)):
            # The factors are too narrow to have carried any noise.
            self._shift(result, error * float(result.float().square().mean().sqrt()))
        return result.to(own_type) if is_widened else result

    def _sum_deviation(self, role: Role, terms: int) -> float:
        is_plain, noise = role is Role.SUMS, self.noise
        chains = [(DEVIATIONS[self.fine], terms / 64 if is_plain else terms)]
        if self.working != self.fine:
            chains.append((DEVIATIONS[self.working], min(terms, NARROW_CHAIN) / 2 if is_plain else 1))
        if noise.atomics:
            chains.append((DEVIATIONS[noise.atomics], min(terms, ATOMIC_CHAIN if is_plain else ATOMIC_PIECES) / 2))
        if noise.short_sums and not is_plain:
            chains.append((SHORT_SUM_DEVIATION, terms))
        return max(deviation * math.sqrt(max(length, 1)) for deviation, length in chains)

    def _factor_deviations(self, factors: dict[int, torch.Tensor], role: Role) -> dict[int, float]:
        """Factors that fit the matrix instruction's type lose nothing, so a plain GEMM stays tight."""
        if (narrow := self.noise.factors) is None:
            return dict.fromkeys(factors, 0.0)
        rounded = {at for at, factor in factors.items() if role is Role.ATTENDS or not _fits(factor, MANTISSAS[narrow])}
        # A kernel that rounds one factor may fold a scale into another, as attention does with its queries.
        self._rounds_factors |= bool(rounded) and narrow in HALVES
        return {at: DEVIATIONS[narrow] * (at in rounded or self._rounds_factors) for at in factors}

    def _call(self, func: Any, args: list[Any], kwargs: Any, deviations: dict[int, float], underflows: bool) -> Any:
        args = list(args)
        for at, deviation in deviations.items():
            noisy = self._scaled(args[at], deviation)
            if underflows and deviation == DEVIATIONS["float16"] and noisy is not args[at]:
                # Below fp16's normal range its steps stop shrinking, until all of a value is lost.
                least = torch.finfo(torch.float16).tiny * deviation * self._gain
                noisy.addcmul_(self._noise_like(noisy, 1.0), args[at].clamp(-least, least))
            args[at] = args[at].copy_(noisy) if at == 0 and operators.writes_first_argument(func) else noisy
        return func(*args, **kwargs)

    def _scaled(self, tensor: torch.Tensor, deviation: float) -> torch.Tensor:
        deviation *= self._gain
        step = 2.0 ** -_mantissa(tensor)
        if tensor.element_size() == 1 or deviation < step / 8:
            return tensor
        # Less than a whole step of a narrow type would be rounded away.
        least = 0.6 * step if tensor.element_size() == 2 else 0.0
        return self._noise_like(tensor, max(deviation, step), 1.0, least).mul_(tensor).to(tensor.dtype)

    def _scale_in_place(self, tensor: torch.Tensor, deviation: float) -> None:
        if (noisy := self._scaled(tensor, deviation)) is not tensor:
            tensor.copy_(noisy)

    def _shift(self, tensor: torch.Tensor, deviation: float) -> None:
        if tensor.element_size() > 1:
            tensor.add_(self._noise_like(tensor, deviation * self._gain))

    def _noise_like(self, like: torch.Tensor, deviation: float, mean: float = 0.0, least: float = 0.0) -> torch.Tensor:
        """Normal values, laid out as the tensor is. They repeat, since copying is far quicker than drawing."""
        noise = torch.empty_like(like, dtype=torch.promote_types(like.dtype, torch.float32))
        size, start = noise.numel(), self._random.randrange(PERIOD)
        self._normal = self._normal.to(like.device)
        normal = self._normal[start : start + min(size, PERIOD)].to(noise.dtype)
        table = normal * deviation + (normal.sign() * least + mean if least else mean)
        flat, whole = noise.as_strided((size,), (1,)), size - size % PERIOD
        if whole:
            flat[:whole].view(-1, PERIOD).copy_(table)
        flat[whole:] = table[: size - whole]
        return noise


def _is_float(value: Any) -> bool:
    is_dense = isinstance(value, torch.Tensor) and value.layout == torch.strided
    return is_dense and value.is_floating_point() and value.numel() > 0


def _address(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def _mantissa(tensor: torch.Tensor) -> int:
    return MANTISSAS[float_type(tensor.dtype) or "float32"]


def _fits(tensor: torch.Tensor, bits: int) -> bool:
    """Whether no value has more bits after its point than this."""
    lost = (1 << (MANTISSAS["float32"] - bits)) - 1
    return _mantissa(tensor) <= bits or _holds(tensor, lambda part: part.float().view(torch.int32) & lost == 0)


def _holds(tensor: torch.Tensor, test: Callable[[torch.Tensor], torch.Tensor]) -> bool:
    """Whether every element passes. A glance mostly shows that one does not."""
    first_row = tensor[(0,) * (tensor.dim() - 1)][:GLANCE] if tensor.dim() else tensor
    parts = tensor.view(-1).split(chunk_elements(tensor.device)) if tensor.is_contiguous() else [tensor]
    return all(bool(test(part.float() if part.element_size() < 4 else part).all()) for part in (first_row, *parts))
