"""What a trace needs to know of the lab's dtypes."""

import math
from functools import cache

from .traced import UnsupportedError

# The significant bits, the exponent of the smallest number, and the largest number.
_FORMATS = {
    "f64": (53, -1074, 1.7976931348623157e308),
    "f32": (24, -149, (2 - 2**-23) * 2**127),
    "bf16": (8, -133, (2 - 2**-7) * 2**127),
    "f16": (11, -24, 65504),
    "f8e4m3fn": (4, -9, 448),
    "f8e5m2": (3, -16, 57344),
    "f8e4m3fnuz": (4, -10, 240),
    "f8e5m2fnuz": (3, -17, 57344),
}
FLOATS = frozenset(_FORMATS)
_INTEGER_BITS = {"bool": 1} | {f"{kind}{bits}": bits for kind in "iu" for bits in (8, 16, 32, 64)}


@cache
def lab_name(dtype: object) -> str:
    """Of a dtype of PyTorch, NumPy or JAX."""
    name = str(dtype).removeprefix("torch.")
    for long, short in [("float8_", "f8"), ("float", "f"), ("uint", "u"), ("int", "i")]:
        name = name.replace(long, short)
    if name not in FLOATS and name not in _INTEGER_BITS:
        raise UnsupportedError(f"formulas have no dtype {dtype}")
    return name


def unit(dtype: str) -> float:
    """The largest relative error of a rounding to it."""
    return math.ldexp(1, -_FORMATS[dtype][0])


@cache
def holders_of_dtype(dtype: str) -> frozenset[str]:
    """The float dtypes that hold all of its numbers."""
    bits, least, most = _FORMATS.get(dtype) or (_INTEGER_BITS[dtype], 0, 2 ** _INTEGER_BITS[dtype] - 1)
    return frozenset(name for name, own in _FORMATS.items() if own[0] >= bits and own[1] <= least and own[2] >= most)


def holders_of_number(number: float) -> frozenset[str]:
    if number == 0 or not math.isfinite(number):
        return FLOATS
    numerator, denominator = abs(number).as_integer_ratio()
    zeros = (numerator & -numerator).bit_length() - 1
    bits, last = numerator.bit_length() - zeros, zeros - (denominator.bit_length() - 1)
    return frozenset(
        name for name, own in _FORMATS.items() if own[0] >= bits and own[1] <= last and own[2] >= abs(number)
    )
