"""The float types, by torch's names, and how fine each is."""

from collections.abc import Iterable

# The bits after the point. tf32 is what matrix instructions make of fp32.
MANTISSAS = {
    "float64": 52,
    "float32": 23,
    "tf32": 10,
    "float16": 10,
    "bfloat16": 7,
    "float8_e4m3": 3,
    "float8_e5m2": 2,
    "float4_e2m1": 1,
    "float8_e8m0": 0,
}


def float_type(name: object) -> str | None:
    """The key in MANTISSAS of a type or its name, whichever variant it is. None if it is no float."""
    return next((known for known in MANTISSAS if str(name).removeprefix("torch.").startswith(known)), None)


def float_types(names: Iterable[object]) -> frozenset[str]:
    return frozenset(filter(None, map(float_type, names)))


def coarsest(types: Iterable[str]) -> str:
    return max(types, key=list(MANTISSAS).index)
