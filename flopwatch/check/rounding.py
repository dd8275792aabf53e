"""What a build's arithmetic loses, read from its assembly and its recipe."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache, reduce
from typing import NamedTuple

from ..build.dataflow import needed_for, views_read_by, written_by
from ..build.recipe import Launch, Recipe, Step, TorchOp, Tuned, View
from ..core import cache
from ..core.floats import coarsest, float_type, float_types
from ..targets import TARGETS

HALVES = frozenset({"float16", "bfloat16"})
EIGHTHS = frozenset({"float8_e4m3", "float8_e5m2"})
NARROW = HALVES | EIGHTHS
# Operators of torch that make or move values without changing them.
_KEEPS_VALUES = re.compile(r"(new_)?(empty|zero|ones|full|fill)|clone|cat|stack|index_select|constant_pad|repeat|flip")
_ATOMIC = re.compile(r"\b(global|buffer|flat)_atomic_|\b(ATOMG?|REDG?|UBLKRED|UTMAREDG)\b")
# Operators of torch that use atomics on a GPU.
_UNORDERED = re.compile(r"index_(add|put|copy|reduce)|scatter|put|bincount|histc|cumsum|backward")


class Rounding(NamedTuple):
    """The sets hold float types narrower than fp32."""

    # What it converts to or computes in.
    values: frozenset[str] = frozenset()
    # What its matrix instructions take.
    factors: frozenset[str] = frozenset()
    # What it adds up atomically.
    atomics: frozenset[str] = frozenset()
    short_sums: bool = False
    rough_functions: bool = False
    # Pairs of an output's type and a type in which one step hands values to another on the way to that output.
    handed_on: frozenset[tuple[str | None, str]] = frozenset()

    def with_that_of(self, other: "Rounding") -> "Rounding":
        return Rounding._make(mine | theirs for mine, theirs in zip(self, other, strict=True))  # type: ignore[operator]


def rounding_of(recipe: Recipe) -> Rounding:
    """Of all its autotune configurations, unless one has been chosen."""
    return reduce(Rounding.with_that_of, _of_steps(recipe.steps), Rounding(handed_on=frozenset(_handed_on(recipe))))


def rounding_of_unknown_code(input_types: Iterable[object], has_short_sums: bool) -> Rounding:
    """What libraries and Triton do by default with such inputs, on a GPU whose 8-bit sums may be short."""
    types = float_types(input_types)
    halves, short_sums = types & HALVES, has_short_sums and bool(types & EIGHTHS)
    return Rounding(halves, halves | {"tf32"}, short_sums=short_sums, rough_functions=True)


def has_atomics(recipe: Recipe) -> bool:
    """Without any, it gives the same bits every time."""
    return any(_UNORDERED.search(step.name) for step in recipe.steps if isinstance(step, TorchOp)) or any(
        _ATOMIC.search(cache.get_blob(launch.binary.assembly).decode()) for launch in recipe.launches()
    )


def coarsest_rounding(recipe: Recipe) -> str:
    rounding = rounding_of(recipe)
    types = float_types(view.dtype for view in (*recipe.inputs, *recipe.outputs))
    usual = "float64" if types == {"float64"} else "float32"
    return coarsest({usual} | rounding.values | rounding.atomics | (rounding.factors & {"tf32"}))


def rounding_in(assembly: str) -> Rounding:
    """No two vendors' opcodes are alike, so the target need not be known."""

    def has(pattern: str | None) -> bool:
        return bool(pattern and re.search(pattern, assembly))

    def types(patterns: Mapping[str, str]) -> frozenset[str]:
        return frozenset(name for name, pattern in patterns.items() if has(pattern))

    found = (
        Rounding(
            values=types(each.ROUNDS_TO),
            factors=types(each.MULTIPLIES),
            atomics=types(each.ADDS_ATOMICALLY),
            short_sums=has(each.SHORT_SUMS),
            rough_functions=has(each.ROUGH_FUNCTIONS),
        )
        for each in {type(target.instructions) for target in TARGETS.values()}
    )
    return reduce(Rounding.with_that_of, found)


def _of_steps(steps: Iterable[Step]) -> Iterator[Rounding]:
    for step in steps:
        if isinstance(step, Tuned):
            yield from _of_steps(each for choice in step.choices for each in choice.steps)
        elif isinstance(step, Launch):
            yield _of_blob(step.binary.assembly)
        elif isinstance(step, TorchOp) and _computes(step):
            yield _of_results(step.results)


def _handed_on(recipe: Recipe) -> Iterator[tuple[str | None, str]]:
    steps = recipe.choose().steps
    for output in recipe.outputs:
        computed: set[int] = set()
        for step in (steps[index] for index in needed_for([output.storage], steps)[0]):
            types = float_types(view.dtype for view in views_read_by(step) if view.storage in computed)
            yield from ((float_type(output.dtype), each) for each in types & HALVES)
            computed |= written_by(step) if _computes(step) else set()


def _computes(step: Step) -> bool:
    return isinstance(step, Launch) or (isinstance(step, TorchOp) and not _KEEPS_VALUES.match(step.name))


def _of_results(results: Iterable[View]) -> Rounding:
    return Rounding(values=float_types(view.dtype for view in results) & NARROW)


@lru_cache(maxsize=1024)
def _of_blob(name: str) -> Rounding:
    return rounding_in(cache.get_blob(name).decode())
