"""Reductions, scans, products, convolution and pooling."""

import math
from typing import Any

import numpy as np

from ... import ties
from ...indexing import combined, flipped, places_in
from ...reductions import is_worth_batching, matmul, reduced, scanned, truth_over
from ...traced import UnsupportedError
from ...value import Shape, Value, filled
from ...views import inverse, permute, reshape
from ...windows import convolved, pooled, window_places
from .equation import Equation, rule

_REDUCTIONS = {"reduce_sum": "sum", "reduce_prod": "prod", "reduce_max": "amax", "reduce_min": "amin"}
_SCANS = {"cumsum": "+", "cumprod": "*", "cummax": "maximum", "cummin": "minimum", "cumlogsumexp": "logaddexp"}


@rule(" ".join(_REDUCTIONS))
def _reduce(equation: Equation, x: Value) -> Value:
    return reduced(_REDUCTIONS[equation.name], x, equation["axes"])


@rule("reduce_or reduce_and")
def _reduce_truths(equation: Equation, x: Value) -> Value:
    if equation.dtype != "bool":
        return equation.results[0].frozen()
    return truth_over("amax" if equation.name == "reduce_or" else "amin", x, equation["axes"], keep=True)


@rule(" ".join(_SCANS))
def _scan(equation: Equation, x: Value) -> Value:
    axes = [equation["axis"]] if equation["reverse"] else []
    return flipped(scanned(_SCANS[equation.name], flipped(x, axes), equation["axis"]), axes)


@rule("dot_general")
def _product(equation: Equation, left: Value, right: Value) -> Value:
    (inner, other_inner), (batch, other_batch) = equation["dimension_numbers"]
    rows = [axis for axis in range(left.rank) if axis not in (*inner, *batch)]
    columns = [axis for axis in range(right.rank) if axis not in (*other_inner, *other_batch)]
    sizes, depth = [left.shape[axis] for axis in batch], math.prod(left.shape[axis] for axis in inner)
    heights = [left.shape[axis] for axis in rows]
    heights = heights if heights and not batch and is_worth_batching(heights) else [math.prod(heights)]
    width = math.prod(right.shape[axis] for axis in columns)
    left = reshape(permute(left, [*batch, *rows, *inner]), [*sizes, *heights, depth])
    return matmul(left, reshape(permute(right, [*other_batch, *other_inner, *columns]), [*sizes, depth, width]))


def _tables(
    counts: Shape, widths: Shape, strides: Shape, padding: Any, dilations: Shape, spreads: Shape
) -> list[np.ndarray]:
    befores = [before for before, _ in padding]
    return [window_places(*own) for own in zip(counts, widths, strides, befores, dilations, spreads, strict=True)]


@rule("conv_general_dilated")
def _convolution(equation: Equation, x: Value, w: Value) -> Value:
    of_x, of_w, of_result = equation["dimension_numbers"]
    x, w, groups = permute(x, of_x), permute(w, of_w), equation["feature_group_count"]
    if (parts := equation["batch_group_count"]) > 1:
        batch, channels, *space = x.shape
        by_part = permute(reshape(x, [parts, batch // parts, channels * math.prod(space)]), [1, 0, 2])
        x, groups = reshape(by_part, [batch // parts, parts * channels, *space]), parts
    counts = tuple(equation.shape[axis] for axis in of_result[2:])
    settings = (equation[name] for name in ("window_strides", "padding", "rhs_dilation", "lhs_dilation"))
    return permute(convolved(x, w, _tables(counts, w.shape[2:], *settings), groups, None), inverse(of_result))


def _window_tables(equation: Equation, counts: Shape) -> list[np.ndarray]:
    dilations = (equation.parameters.get(name, (1,) * len(counts)) for name in ("window_dilation", "base_dilation"))
    return _tables(counts, equation["window_dimensions"], equation["window_strides"], equation["padding"], *dilations)


@rule("reduce_window_sum reduce_window_max reduce_window_min")
def _pool(equation: Equation, x: Value) -> Value:
    how, fill = {"sum": ("sum", 0), "max": ("amax", -math.inf), "min": ("amin", math.inf)}[equation.name[-3:]]
    return pooled(how, x, _window_tables(equation, equation.shape), fill)


@rule("select_and_scatter_add")
def _max_pool_gradient(equation: Equation, g: Value, x: Value) -> Value:
    tables, sign = _window_tables(equation, g.shape), 1 if equation["select_prim"].name == "ge" else -1
    floats = sign * equation.known(1).astype(np.float64)
    if x.varies and x.unit and ties.has_close_ranks(ties.in_windows(floats, tables), 1, x.unit):
        raise UnsupportedError(ties.REASON)
    chosen = ties.in_windows(floats, tables).argmax(-1)[..., None]
    places = np.take_along_axis(ties.in_windows(places_in(x.shape).astype(np.float64), tables), chosen, -1)
    return combined(filled(0, x.shape), g, places.clip(-1).astype(np.int64), "sum", with_own=False)
