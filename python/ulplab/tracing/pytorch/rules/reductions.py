"""Reductions, scans and matrix products."""

import math
from collections.abc import Sequence
from typing import TypeAlias

from ...reductions import matmul, reduced, scanned, truth_over, with_batch_axes
from ...strided import Layout, viewed
from ...traced import UnsupportedError
from ...value import Value, apply, filled, rounded, scaled, where
from ...views import fitted, permute, reshape
from .call import Call, axes_of, rule

Axes: TypeAlias = int | Sequence[int] | None


def _axes(call: Call, x: Value) -> list[int]:
    return axes_of(x, call.arguments.get("dim"))


@rule("sum mean prod amax amin logsumexp")
def _reduce(call: Call, x: Value, *_: object) -> Value:
    return reduced(call.name, rounded(x, call.dtype), _axes(call, x))


@rule("nansum")
def _nansum(call: Call, x: Value, *_: object) -> Value:
    return reduced("sum", where(apply("isnan", x), 0, rounded(x, call.dtype)), _axes(call, x))


@rule("aminmax")
def _aminmax(call: Call, x: Value, *_: object) -> list[Value]:
    return [reduced(function, x, _axes(call, x)) for function in ("amin", "amax")]


@rule("any all _is_any_true _is_all_true")
def _truth(call: Call, x: Value, dim: Axes = None, keep: bool = False) -> Value:
    return truth_over("amax" if "any" in call.name else "amin", x, [] if dim == [] else axes_of(x, dim), keep=True)


@rule("var std var_mean std_mean")
def _variance(call: Call, x: Value, dim: Axes, correction: float | None, keep: bool) -> Value | list[Value]:
    axes, correction = axes_of(x, dim), 1 if correction is None else correction
    has_freedom = correction < math.prod(x.shape[axis] for axis in axes)
    spread = reduced("var", x, axes, correction) if has_freedom else reduced("var", x, axes, 0) / 0
    spread = apply("sqrt", spread) if call.name.startswith("std") else spread
    return [spread, reduced("mean", x, axes)] if call.name.endswith("mean") else spread


def vector_norm(x: Value, order: float, axes: Sequence[int]) -> Value:
    size = apply("abs", x)
    if math.isinf(order):
        return reduced("amax" if order > 0 else "amin", size, axes)
    if order in (0, 1):
        return reduced("sum", size if order else apply("!=", x, 0), axes)
    if order == 2:
        return apply("sqrt", reduced("sum", x * x, axes))
    return apply("pow", reduced("sum", apply("pow", size, order), axes), apply("/", 1, order))


@rule("linalg_vector_norm norm")
def _norm(call: Call, x: Value, order: float | None, *_: object) -> Value:
    return vector_norm(x, 2 if order is None else order, _axes(call, x))


@rule("_cdist_forward")
def _distances(call: Call, x: Value, y: Value, order: float, mode: object) -> Value:
    rows, columns = reshape(x, (*x.shape[:-1], 1, x.shape[-1])), reshape(y, (*y.shape[:-2], 1, *y.shape[-2:]))
    return vector_norm(rows - columns, order, [-1])


@rule("cumsum cumprod logcumsumexp")
def _scan(call: Call, x: Value, dim: int, dtype: object = None) -> Value:
    return scanned({"cumsum": "+", "cumprod": "*", "logcumsumexp": "logaddexp"}[call.name], rounded(x, call.dtype), dim)


def _product(left: Value, right: Value) -> Value:
    if right.rank == 1:
        return reduced("sum", left * right, [-1], keep=False)
    return matmul(*with_batch_axes(left, right))


@rule("mm bmm mv dot vdot _int_mm")
def _multiply(call: Call, left: Value, right: Value, dtype: object = None) -> Value:
    return _product(left, right)


@rule("addmm baddbmm addmv addbmm")
def _multiply_and_add(call: Call, start: Value, left: Value, right: Value, *_: object) -> Value:
    if call.name == "addbmm":
        depth = left.shape[0] * left.shape[2]
        left, right = reshape(permute(left, [1, 0, 2]), [left.shape[1], depth]), reshape(right, [depth, right.shape[2]])
    alpha, beta = (rounded(call.arguments[name], call.dtype) for name in ("alpha", "beta"))
    product = scaled(_product(left, right), alpha)
    if call.arguments["beta"] == 0:
        return product
    if start.rank > 1 and product.shape != call.shape:
        product = fitted(product, call.shape)
    return product + scaled(start, beta)


@rule("_scaled_mm")
def _scaled_product(
    call: Call, left: Value, right: Value, of_left: Value, of_right: Value, bias: Value | None, *rest: object
) -> Value:
    if rest[0] is not None or of_left.size not in (1, left.shape[0]) or of_right.size not in (1, right.shape[1]):
        raise UnsupportedError("there is no rule for scales of blocks or of the result")
    product = matmul(left, right) * reshape(of_left, [of_left.size, 1]) * reshape(of_right, [of_right.size])
    return product if bias is None else product + bias


@rule("trace")
def _trace(call: Call, x: Value) -> Value:
    return reduced("sum", viewed(x, Layout((min(x.shape),), (x.shape[1] + 1,), 0)), [0]) if x.size else filled(0, ())
