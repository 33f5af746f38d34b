"""Convolution and pooling, as gathers of windows. Arrays have the axes batch, channel, and then those of space."""

import math
from collections.abc import Sequence

import numpy as np

from .indexing import scattered_along, take_or_fill
from .reductions import matmul, reduced
from .value import Value
from .views import permute, reshape


def window_places(count: int, width: int, stride: int, before: int, dilation: int = 1, spread: int = 1) -> np.ndarray:
    """Where each of so many windows reads an axis whose elements lie `spread` apart. Any other place is outside."""
    places = np.arange(count)[:, None] * stride + np.arange(width) * dilation - before
    return np.where(places % spread == 0, places // spread, -1)


def windows(value: Value, tables: Sequence[np.ndarray], fill: Value | float) -> Value:
    """Each of the last axes becomes two: the windows, and the places in one."""
    first = value.rank - len(tables)
    for axis, places in reversed(list(enumerate(tables, first))):
        value = take_or_fill(value, places, axis, fill)
    return value


def pooled(how: str, value: Value, tables: Sequence[np.ndarray], fill: float) -> Value:
    return reduced(how, windows(value, tables, fill), [-1 - 2 * axis for axis in range(len(tables))], keep=False)


def unpooled(gradient: Value, tables: Sequence[np.ndarray], sizes: Sequence[int]) -> Value:
    """The gradient of the windows' sums, for axes of these sizes."""
    for axis, (places, size) in enumerate(zip(tables, sizes, strict=True), gradient.rank - len(tables)):
        repeated = take_or_fill(gradient, np.arange(len(places)).repeat(places.shape[1]), axis, 0)
        gradient = scattered_along(repeated, places.ravel(), axis, size)
    return gradient


def _patches(value: Value, tables: Sequence[np.ndarray], groups: int) -> Value:
    """With the axes batch, group, channel with place, and window."""
    batch, channels, *space = value.shape
    all_windows = windows(reshape(value, [batch, groups, channels // groups, *space]), tables, 0)
    order = [0, 1, 2, *range(4, all_windows.rank, 2), *range(3, all_windows.rank, 2)]
    counts, widths = zip(*(places.shape for places in tables), strict=True)
    return reshape(
        permute(all_windows, order), [batch, groups, channels // groups * math.prod(widths), math.prod(counts)]
    )


def convolved(value: Value, weight: Value, tables: Sequence[np.ndarray], groups: int, bias: Value | None) -> Value:
    """The weight has the axes output channel, input channel within its group, and space."""
    filters = reshape(weight, [groups, weight.shape[0] // groups, math.prod(weight.shape[1:])])
    product = matmul(filters, _patches(value, tables, groups))
    if bias is not None:
        product = product + reshape(bias, [groups, filters.shape[1], 1])
    return reshape(product, [value.shape[0], weight.shape[0], *map(len, tables)])


def weight_gradient(gradient: Value, value: Value, tables: Sequence[np.ndarray], groups: int) -> Value:
    batch, channels, *counts = gradient.shape
    depth, shape = (
        batch * math.prod(counts),
        [channels, value.shape[1] // groups, *(places.shape[1] for places in tables)],
    )
    by_group = permute(reshape(gradient, [batch, groups, channels // groups, math.prod(counts)]), [1, 2, 0, 3])
    columns = reshape(permute(_patches(value, tables, groups), [1, 0, 3, 2]), [groups, depth, math.prod(shape[1:])])
    return reshape(matmul(reshape(by_group, [groups, channels // groups, depth]), columns), shape)
