"""Convolution, pooling and interpolation, with their gradients."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from ... import ties
from ...indexing import scattered_along, scattered_flat, take
from ...reductions import reduced
from ...value import Shape, Value, apply, number, rounded, table
from ...views import along, permute, reshape
from ...windows import convolved, pooled, unpooled, weight_gradient, window_places
from .call import Call, is_rounded, rule


def _each(setting: Sequence[int], rank: int) -> list[int]:
    return list(setting) * (rank // len(setting))


def _convolution_tables(call: Call, counts: Shape, widths: Shape, *, is_transposed: bool) -> list[np.ndarray]:
    settings = (_each(call.arguments[name], len(widths)) for name in ("stride", "padding", "dilation"))
    return [
        window_places(count, width, 1, -before, -dilation, stride)
        if is_transposed
        else window_places(count, width, stride, before, dilation)
        for count, width, stride, before, dilation in zip(counts, widths, *settings, strict=True)
    ]


def _channels_exchanged(weight: Value, groups: int) -> Value:
    first, second, *widths = weight.shape
    grouped = reshape(weight, [groups, first // groups, second, math.prod(widths)])
    return reshape(permute(grouped, [0, 2, 1, 3]), [groups * second, first // groups, *widths])


def _convolve(call: Call, x: Value, w: Value, b: Value | None, counts: Shape, *, is_transposed: bool) -> Value:
    tables = _convolution_tables(call, counts, w.shape[2:], is_transposed=is_transposed)
    groups = call.arguments["groups"]
    return convolved(x, _channels_exchanged(w, groups) if is_transposed else w, tables, groups, b)


@rule("convolution")
def _convolution(call: Call, x: Value, w: Value, b: Value | None, *_: object) -> Value:
    return _convolve(call, x, w, b, call.shape[2:], is_transposed=call.arguments["transposed"])


@rule("convolution_backward")
def _convolution_backward(call: Call, g: Value, x: Value, w: Value, *_: object) -> Sequence[Value]:
    is_transposed = call.arguments["transposed"]
    small, large = (x, g) if is_transposed else (g, x)
    tables = _convolution_tables(call, small.shape[2:], w.shape[2:], is_transposed=False)
    return (
        _convolve(call, g, w, None, x.shape[2:], is_transposed=not is_transposed),
        weight_gradient(small, large, tables, call.arguments["groups"]),
        reduced("sum", g, [0, *range(2, g.rank)]),
    )


def _pool_tables(call: Call, sizes: Shape, counts: Shape) -> list[np.ndarray]:
    rank, given = 3 if "3d" in call.name else 2, call.arguments
    if "adaptive" in call.name:
        return [_adaptive_places(size, count) for size, count in zip(sizes[-rank:], counts[-rank:], strict=True)]
    settings = (
        given["kernel_size"],
        given["stride"] or given["kernel_size"],
        given["padding"],
        given.get("dilation", [1]),
    )
    return [window_places(*own) for own in zip(counts[-rank:], *(_each(own, rank) for own in settings), strict=True)]


def _adaptive_places(size: int, count: int) -> np.ndarray:
    starts, ends = np.arange(count) * size // count, -(-np.arange(1, count + 1) * size // count)
    places = starts[:, None] + np.arange((ends - starts).max())
    return np.where(places < ends[:, None], places, -1)


def _divisor(call: Call, tables: Sequence[np.ndarray], sizes: Shape) -> Value:
    if override := call.arguments.get("divisor_override"):
        return number(override)
    margins = _each(call.arguments["padding"] if call.arguments.get("count_include_pad") else [0], len(tables))
    counts = [
        ((places >= -margin) & (places < size + margin)).sum(1)
        for places, size, margin in zip(tables, sizes[-len(tables) :], margins, strict=True)
    ]
    return table(reduce(np.multiply.outer, counts), "count")


@rule("avg_pool2d avg_pool3d _adaptive_avg_pool2d _adaptive_avg_pool3d")
def _average(call: Call, x: Value, *_: object) -> Value:
    tables = _pool_tables(call, x.shape, call.shape)
    return pooled("sum", x, tables, 0) / _divisor(call, tables, x.shape)


@rule("avg_pool2d_backward avg_pool3d_backward _adaptive_avg_pool2d_backward _adaptive_avg_pool3d_backward")
def _average_backward(call: Call, g: Value, x: Value, *_: object) -> Value:
    tables = _pool_tables(call, x.shape, g.shape)
    return unpooled(g / _divisor(call, tables, x.shape), tables, x.shape[-len(tables) :])


@rule("max_pool2d_with_indices max_pool3d_with_indices adaptive_max_pool2d adaptive_max_pool3d")
def _maximum(call: Call, x: Value, *_: object) -> Sequence[Value]:
    tables = _pool_tables(call, x.shape, call.shape)
    is_close = is_rounded(x) and ties.has_close_ranks(ties.in_windows(call.floats(x), tables), 1, x.unit)
    return pooled("amax", x, tables, -math.inf), call.chosen(1, is_close=is_close, among=x)


@rule("max_pool2d_with_indices_backward max_pool3d_with_indices_backward")
@rule("adaptive_max_pool2d_backward adaptive_max_pool3d_backward")
def _maximum_backward(call: Call, g: Value, x: Value, *rest: Value) -> Value:
    rank = 3 if "3d" in call.name else 2
    planes = np.arange(math.prod(x.shape[:-rank])).reshape(x.shape[:-rank] + (1,) * rank)
    return scattered_flat(g, planes * math.prod(x.shape[-rank:]) + call.known(rest[-1]), x.shape)


_LINEAR = ("upsample_linear1d", "upsample_bilinear2d", "upsample_trilinear3d")


def _taps(call: Call, size: int, count: int, aligns: bool, factor: float | None) -> list[tuple[np.ndarray, Value]]:
    """The two places that each result reads along one axis, and their weights."""
    places = np.arange(count)
    if size == count:
        return [(places, number(1))]
    above, below = (size - 1, max(count - 1, 1)) if aligns else (1, factor) if factor else (size, count)
    ratio, shift = apply("/", above, below), 0 if aligns else 0.5
    lower = np.clip(above / below * (places + shift) - shift, 0, size - 1).astype(np.int64)
    source = apply("maximum", ratio * (table(places, "position") + shift) - shift, 0)
    share = apply("minimum", source - table(lower, "position"), 1)
    # PyTorch keeps the weights in the dtype of the tensor.
    weights = [rounded(weight, call.dtype) for weight in (1 - rounded(share, call.dtype), share)]
    return list(zip((lower, np.minimum(lower + 1, size - 1)), weights, strict=True))


@rule(" ".join(_LINEAR))
def _interpolate(call: Call, x: Value, counts: Shape, aligns: bool, *factors: float | None) -> Value:
    for axis, factor in reversed(list(enumerate(factors, 2))):
        taps = _taps(call, x.shape[axis], call.shape[axis], aligns, factor)
        x = reduce(Value.__add__, [take(x, places, axis) * along(weight, axis, x.rank) for places, weight in taps])
    return x


@rule(" ".join(f"{name}_backward" for name in _LINEAR))
def _interpolate_backward(call: Call, g: Value, counts: Shape, sizes: Shape, aligns: bool, *factors: float) -> Value:
    for axis, factor in enumerate(factors, 2):
        taps = _taps(call, sizes[axis], g.shape[axis], aligns, factor)
        parts = [scattered_along(g * along(weight, axis, g.rank), places, axis, sizes[axis]) for places, weight in taps]
        g = reduce(Value.__add__, parts)
    return g
