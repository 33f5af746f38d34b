"""Ops that make a tensor from Python numbers."""

import math
from typing import Any

import numpy as np

from ...dtypes import FLOATS
from ...value import Term, Value, as_number, number, rounded, scaled, table, where
from .call import Call, rule


@rule("empty empty_like empty_strided empty_permuted new_empty new_empty_strided")
def _empty(call: Call, *_: object) -> Value:
    return number(math.nan)


@rule("zero zeros zeros_like new_zeros _efficientzerotensor ones ones_like new_ones")
def _zeros_or_ones(call: Call, *_: object) -> Value:
    return number(int("ones" in call.name))


@rule("full full_like new_full scalar_tensor")
def _full(call: Call, *arguments: Any) -> Value:
    fill = arguments[-2]
    return number(fill if call.dtype in FLOATS else int(fill != 0) if call.dtype == "bool" else int(fill))


@rule("eye")
def _eye(call: Call, *_: object) -> Value:
    return table(np.eye(*call.shape, dtype=bool), "eye")


@rule("arange")
def _arange(call: Call, *_: object) -> Value:
    start, step = call.arguments.get("start", 0), call.arguments.get("step", 1)
    if float(start).is_integer() and float(step).is_integer():
        return rounded(table(int(start) + int(step) * np.arange(call.shape[0]), "position"), call.dtype)
    return number(start) + scaled(table(np.arange(call.shape[0]), "position"), step)


@rule("linspace")
def _linspace(call: Call, start: Term, end: Term, count: int, dtype: object) -> Value:
    """PyTorch counts the upper half from the end."""
    if count == 1 or (as_number(start) == as_number(end) is not None):
        return number(start)
    step, places = (number(end) - start) / (count - 1), np.arange(count)
    lower, upper = start + step * table(places, "position"), end - step * table(count - 1 - places, "position")
    return where(table(places < count // 2, "mask"), lower, upper)
