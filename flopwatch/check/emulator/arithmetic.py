"""What the vector instructions compute, lane by lane. vector.py feeds them and stores their results."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from .operands import TYPES
from .waves import LANE_IDS, Array


class Operation(NamedTuple):
    result: str
    sources: tuple[str, ...]
    compute: Callable[..., Array]


OPERATIONS: dict[str, Operation] = {}
FLOATS = "f16 f32 f64"
INTEGERS = "u16 i16 u32 i32"
# Each lane's bit in a 64-bit mask, less one.
_LANES_BELOW = (np.uint64(1) << LANE_IDS.astype(np.uint64)) - np.uint64(1)


def define(name: str, types: str, sources: int | str, compute: Callable[..., Array], result: str = "T") -> None:
    """For each type T: `name_T`, with that many sources of type T, or with those listed."""
    listed = ["T"] * sources if isinstance(sources, int) else sources.split()
    for kind in types.split():
        typed = [kind if each == "T" else each for each in (result, *listed)]
        OPERATIONS[f"{name}_{kind}"] = Operation(typed[0], tuple(typed[1:]), compute)


def wide(values: Array) -> Array:
    """In a type that holds any sum or product of two."""
    if values.dtype.kind in "iu":
        return values.astype(np.uint64 if values.dtype.kind == "u" else np.int64)
    return values.astype(np.longdouble if values.itemsize == 8 else np.float64)


def fma(a: Array, b: Array, c: Array) -> Array:
    return wide(a) * b + c


def _amount(count: Array, of: Array) -> Array:
    return (count & 8 * of.itemsize - 1).astype(of.dtype)


def _shift_left(count: Array, value: Array) -> Array:
    return value << _amount(count, value)


def _shift_right(count: Array, value: Array) -> Array:
    return value >> _amount(count, value)


def _low24(value: Array) -> Array:
    return wide(value << 8 >> 8)


def _bit_field(value: Array, start: Array, width: Array) -> Array:
    spare = (64 - (width & 31)).astype(wide(value).dtype)
    return np.where(width & 31, wide(value >> _amount(start, value)) << spare >> spare, 0)


def _bit_length(value: Array) -> Array:
    return np.frexp(value.astype(np.float64))[1]


def _split(value: Array, kind: Any) -> Array:
    """Each value as its parts of that type, along a new last axis."""
    return np.ascontiguousarray(value)[..., None].view(kind)


def _ones(value: Array) -> Array:
    return np.unpackbits(_split(value.astype(np.uint32), np.uint8), axis=-1).sum(axis=-1, dtype=np.uint32)


def _reversed(value: Array) -> Array:
    return (
        np.packbits(np.unpackbits(_split(value.byteswap(), np.uint8)), bitorder="little")
        .view(np.uint32)
        .reshape(value.shape)
    )


def _permute_bytes(high: Array, low: Array, selectors: Array) -> Array:
    """Selectors 0-7 take a byte, 8-11 the sign of a 16-bit half, 12 gives zeros and the rest ones."""
    both, result = wide(high) << 32 | low, np.zeros((1, 1), np.uint64)
    for place in range(0, 32, 8):
        choice = wide(selectors >> place & 0xFF)
        byte = both >> 8 * (choice & 7) & 0xFF
        if choice.max() > 7:
            sign = both >> 16 * (choice & 3) + 15 & 1
            byte = np.where(choice < 8, byte, 0xFF * np.where(choice < 12, sign, choice > 12))
        result = result | byte << place
    return result


def truth_table(table: int, a: Array, b: Array, c: Array) -> Array:
    terms = [(a if n & 4 else ~a) & (b if n & 2 else ~b) & (c if n & 1 else ~c) for n in range(8) if table >> n & 1]
    return reduce(operator.or_, terms, a & 0)


def _select(unset: Array, chosen: Array, mask: Array) -> Array:
    return np.where(mask, chosen, unset)


def _median(a: Array, b: Array, c: Array) -> Array:
    middle = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
    return np.where(middle != middle, np.fmin(np.fmin(a, b), c), middle)


def _to_integer(kind: str, value: Array) -> Array:
    limits = np.iinfo(TYPES[kind])
    return np.nan_to_num(value.astype(np.float64)).clip(limits.min, limits.max)


def _fix_up(quotient: Array, divisor: Array, dividend: Array) -> Array:
    """v_div_scale rescues operands of extreme size on hardware. Here it does nothing, and this makes up for it."""
    exponents = np.abs([np.log2(np.abs(wide(x))) for x in np.broadcast_arrays(divisor, dividend)])
    return np.where((exponents < 48).all(axis=0), quotient, dividend / divisor)


def pack(low: Array, high: Array, kind: str) -> Array:
    halves = [half.astype(TYPES[kind]).view(np.uint16).astype(np.uint32) for half in (low, high)]
    return halves[0] | halves[1] << 16


def _toward_zero(value: Array) -> Array:
    nearest = value.astype(np.float16)
    return np.where(np.abs(nearest) > np.abs(value), np.nextafter(nearest, np.float16(0)), nearest)


def _dot(kind: Any, a: Array, b: Array, c: Array) -> Array:
    total = np.float64 if c.dtype.kind == "f" else np.int64
    left, right = (_split(x, kind).astype(total) for x in (a, b))
    return (left * right).sum(axis=-1) + c


def _of_class(value: Array, classes: Array) -> Array:
    size = np.abs(value)
    rank = np.select([size == 0, size < np.finfo(value.dtype).tiny, np.isfinite(value)], [0, 1, 2], 3)
    return classes >> np.where(np.isnan(value), 1, np.where(np.signbit(value), 5 - rank, 6 + rank)) & 1 == 1


# Bits
define("mov", "b32 b64", 1, lambda a: a)
for _name in ("accvgpr_read", "accvgpr_write", "accvgpr_mov"):
    define(_name, "b32", 1, lambda a: a)
for _name in ("and", "or", "xor"):
    define(_name, "b32", 2, getattr(np, f"bitwise_{_name}"))
define("not", "b32", 1, np.invert)
define("xnor", "b32", 2, lambda a, b: ~(a ^ b))
define("or3", "b32", 3, lambda a, b, c: a | b | c)
define("and_or", "b32", 3, lambda a, b, c: a & b | c)
define("lshlrev", "b16 b32 b64", "u32 T", _shift_left)
define("lshrrev", "b16 b32 b64", "u32 T", _shift_right)
define("ashrrev", "i16 i32 i64", "u32 T", _shift_right)
define("lshl_or", "b32", 3, lambda a, n, c: _shift_left(n, a) | c)
define("bfe", "u32 i32", "T u32 u32", _bit_field)
define("bfi", "b32", 3, lambda mask, a, b: mask & a | ~mask & b)
define("bfm", "b32", 2, lambda width, start: (1 << (width & 31)) - 1 << (start & 31))
define("bfrev", "b32", 1, _reversed)
define("alignbit", "b32", 3, lambda high, low, n: (wide(high) << 32 | low) >> (n & 31))
define("alignbyte", "b32", 3, lambda high, low, n: (wide(high) << 32 | low) >> 8 * (n & 3))
define("perm", "b32", 3, _permute_bytes)
define("bcnt_u32", "b32", 2, lambda a, b: _ones(a) + b)
define("mbcnt_lo_u32", "b32", 2, lambda a, b: _ones(a & _LANES_BELOW) + b)
define("mbcnt_hi_u32", "b32", 2, lambda a, b: _ones(a & _LANES_BELOW >> 32) + b)
define("ffbh", "u32", 1, lambda a: np.where(a, 32 - _bit_length(a), -1))
define("ffbh", "i32", 1, lambda a: np.where(a ^ a >> 31, 32 - _bit_length(a ^ a >> 31), -1))
define("ffbl", "b32", 1, lambda a: _bit_length(a & ~a + 1) - 1)
define("cndmask", "b32", "f32 f32 mask", _select, "f32")

# Integers and floats
define("add", f"{INTEGERS} {FLOATS}", 2, operator.add)
define("sub", f"{INTEGERS} {FLOATS}", 2, operator.sub)
define("subrev", f"{INTEGERS} {FLOATS}", 2, lambda a, b: b - a)
define("min", f"{INTEGERS} {FLOATS}", 2, np.fmin)
define("max", f"{INTEGERS} {FLOATS}", 2, np.fmax)
for _name, _pick in {"min3": np.fmin, "max3": np.fmax, "minimum3": np.minimum, "maximum3": np.maximum}.items():
    define(_name, f"{INTEGERS} {FLOATS}", 3, partial(lambda pick, *values: reduce(pick, values), _pick))
define("med3", f"{INTEGERS} {FLOATS}", 3, _median)

# Integers
define("add3", "u32", 3, lambda a, b, c: a + b + c)
define("xad", "u32", 3, lambda a, b, c: (a ^ b) + c)
define("lshl_add", "u32 u64", "T u32 T", lambda a, n, c: _shift_left(n, a) + c)
define("add_lshl", "u32", 3, lambda a, b, n: _shift_left(n, a + b))
define("mul_lo", "u16 u32", 2, operator.mul)
define("mul_hi", "u32 i32", 2, lambda a, b: wide(a) * b >> 32)
define("sad", "u32", 3, lambda a, b, c: np.maximum(a, b) - np.minimum(a, b) + c)
for _name in ("mad", "mad_legacy"):
    define(_name, "u16 i16", 3, lambda a, b, c: a * b + c)
for _sign in "ui":
    _word = f"{_sign}32"
    define(f"mul_{_word}", f"{_sign}24", f"{_word} {_word}", lambda a, b: _low24(a) * _low24(b), _word)
    define(f"mul_hi_{_word}", f"{_sign}24", f"{_word} {_word}", lambda a, b: _low24(a) * _low24(b) >> 32, _word)
    define(f"mad_{_word}", f"{_sign}24", f"{_word} " * 3, lambda a, b, c: _low24(a) * _low24(b) + c, _word)
    define(f"mad_{_word}", f"{_sign}16", f"T T {_word}", fma, _word)
    define(f"dot2_{_word}", f"{_sign}16", f"b32 b32 {_word}", partial(_dot, f"{_sign}2"), _word)
    define(f"dot4_{_word}", f"{_sign}8", f"b32 b32 {_word}", partial(_dot, f"{_sign}1"), _word)

# Floats
define("mul", FLOATS, 2, operator.mul)
define("mul_legacy", "f32", 2, lambda a, b: np.where((a == 0) | (b == 0), 0, a * b))
for _name in ("fma", "mad", "fmaak", "fmamk", "madak", "madmk", "div_fmas"):
    define(_name, FLOATS, 3, fma)
define("div_fixup", FLOATS, 3, _fix_up)
define("ldexp", "f32 f64", "T i32", np.ldexp)
define("ldexp", "f16", "T i16", np.ldexp)
_FUNCTIONS: dict[str, Any] = {
    **{"floor": np.floor, "ceil": np.ceil, "trunc": np.trunc, "rndne": np.rint, "fract": lambda a: a - np.floor(a)},
    **{"exp": np.exp2, "log": np.log2, "sqrt": np.sqrt, "rsq": lambda a: 1 / np.sqrt(wide(a))},
    **{"rcp": np.reciprocal, "rcp_iflag": np.reciprocal, "frexp_mant": lambda a: np.frexp(a)[0]},
    # Angles are in turns.
    **{"sin": lambda a: np.sin(2 * np.pi * wide(a)), "cos": lambda a: np.cos(2 * np.pi * wide(a))},
}
for _name, _function in _FUNCTIONS.items():
    define(_name, FLOATS, 1, _function)
define("frexp_exp_i32", "f32 f64", 1, lambda a: np.frexp(a)[1], "i32")
define("frexp_exp_i16", "f16", 1, lambda a: np.frexp(a)[1], "i16")
for _half in ("f16", "bf16"):
    define("dot2_f32", _half, "b32 b32 f32", partial(_dot, TYPES[_half]), "f32")
    define(f"cvt_pk_{_half}", "f32", 2, partial(pack, kind=_half), "b32")

# Conversions
for _float in FLOATS.split():
    define(f"cvt_{_float}", f"{INTEGERS} {FLOATS} bf16", 1, lambda a: a, _float)
for _integer in INTEGERS.split():
    define(f"cvt_{_integer}", FLOATS, 1, partial(_to_integer, _integer), _integer)
for _byte in range(4):
    define("cvt_f32", f"ubyte{_byte}", "u32", partial(lambda byte, a: a >> 8 * byte & 0xFF, _byte), "f32")
define("cvt_pkrtz_f16", "f32", 2, lambda a, b: pack(_toward_zero(a), _toward_zero(b), "f16"), "b32")
define("cvt_pk_u16", "u32", 2, lambda a, b: pack(a.clip(0, 65535), b.clip(0, 65535), "u16"), "b32")
define("cvt_pk_i16", "i32", 2, lambda a, b: pack(a.clip(-32768, 32767), b.clip(-32768, 32767), "i16"), "b32")
define("pack_b32", "f16", 2, partial(pack, kind="f16"), "b32")

# Comparisons. Each "n" form is true where its plain form is not, so also for NaN.
_ORDERS: dict[str, Callable[[Array, Array], Array]] = {
    **{name: getattr(operator, name) for name in ("eq", "lt", "le", "gt", "ge")},
    "lg": lambda a, b: (a < b) | (a > b),
    "o": lambda a, b: (a == a) & (b == b),
}
for _name, _holds in _ORDERS.items():
    _fails = partial(lambda holds, a, b: ~holds(a, b), _holds)
    define(f"cmp_{_name}", f"{INTEGERS} u64 i64 {FLOATS}", 2, _holds, "mask")
    define("cmp_u" if _name == "o" else f"cmp_n{_name}", FLOATS, 2, _fails, "mask")
define("cmp_ne", f"{INTEGERS} u64 i64", 2, operator.ne, "mask")
define("cmp_class", FLOATS, "T u32", _of_class, "mask")

# These write a mask as well: the result is exact, and the mask tells where it does not fit.
WITH_CARRY = {
    "add_co_u32": Operation("u32", ("u32", "u32"), lambda a, b: wide(a) + b),
    "sub_co_u32": Operation("u32", ("u32", "u32"), lambda a, b: wide(a) - b),
    "subrev_co_u32": Operation("u32", ("u32", "u32"), lambda a, b: wide(b) - a),
    "addc_co_u32": Operation("u32", ("u32", "u32", "mask"), lambda a, b, carry: wide(a) + b + carry),
    "subb_co_u32": Operation("u32", ("u32", "u32", "mask"), lambda a, b, borrow: wide(a) - b - borrow),
    "subbrev_co_u32": Operation("u32", ("u32", "u32", "mask"), lambda a, b, borrow: wide(b) - a - borrow),
    "mad_u64_u32": Operation("u64", ("u32", "u32", "u64"), fma),
    "mad_i64_i32": Operation("i64", ("i32", "i32", "i64"), fma),
    "div_scale_f32": Operation("f32", ("f32",) * 3, lambda a, b, c: a),
    "div_scale_f64": Operation("f64", ("f64",) * 3, lambda a, b, c: a),
}
