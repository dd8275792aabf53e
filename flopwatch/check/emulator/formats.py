"""The float formats of 8 bits and fewer."""

from functools import cache

import ml_dtypes
import numpy as np

from .waves import Array

OCP = {
    "fp8": ml_dtypes.float8_e4m3fn,
    "bf8": ml_dtypes.float8_e5m2,
    "fp6": ml_dtypes.float6_e2m3fn,
    "bf6": ml_dtypes.float6_e3m2fn,
    "fp4": ml_dtypes.float4_e2m1fn,
}
FNUZ = OCP | {"fp8": ml_dtypes.float8_e4m3fnuz, "bf8": ml_dtypes.float8_e5m2fnuz}
# What an exponent byte is worth.
SCALES = np.arange(256, dtype=np.uint8).view(ml_dtypes.float8_e8m0fnu).astype(np.float32)


def bits_in(name: str) -> int:
    return int(name[-1])


@cache
def values_of(name: str, fnuz: bool = False) -> Array:
    """Each code's value."""
    return np.arange(1 << bits_in(name), dtype=np.uint8).view((FNUZ if fnuz else OCP)[name]).astype(np.float32)


def codes_of(values: Array, name: str, fnuz: bool, saturating: Array) -> Array:
    dtype = (FNUZ if fnuz else OCP)[name]
    if saturating.any():
        largest = float(ml_dtypes.finfo(dtype).max)
        values = np.where(np.isinf(values) | ~saturating, values, values.clip(-largest, largest))
    return values.astype(dtype).view(np.uint8).astype(np.uint32)


def unpacked(rows: Array, bits: int) -> Array:
    """The codes in each row of bytes, lowest bits first."""
    if bits == 8:
        return rows
    if bits == 4:
        return np.stack([rows & 0xF, rows >> 4], axis=-1).reshape(*rows.shape[:-1], -1)
    fields = np.unpackbits(rows, axis=-1, bitorder="little").reshape(*rows.shape[:-1], -1, bits)
    return np.packbits(fields, axis=-1, bitorder="little")[..., 0]
