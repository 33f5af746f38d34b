"""Gathers and scatters, at places that are known when the trace is made."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from .reductions import reduced
from .value import Shape, Value, apply, broadcast, filled, operand, table, where
from .views import inverse, joined, permute, reshape, resized, sliced

# For each reduction of a scatter: that of the terms, the function that joins it with what was there, and their neutral.
_SCATTERS = {"sum": ("sum", "+", 0.0), "mean": ("sum", "+", 0.0), "prod": ("prod", "*", 1.0)}
_SCATTERS |= {"amax": ("amax", "maximum", -math.inf), "amin": ("amin", "minimum", math.inf)}


def places_in(shape: Shape) -> np.ndarray:
    return np.arange(math.prod(shape)).reshape(shape)


def gather(value: Value, places: np.ndarray, axis: int) -> Value:
    """As NumPy's take_along_axis, for places of the value's rank. The other axes broadcast."""
    shape = np.broadcast_shapes(resized(value.shape, axis, 1), places.shape)
    if 0 in shape:
        return filled(0, shape)
    for other in range(places.ndim):
        first = places[(slice(None),) * other + (slice(1),)]
        if other != axis and (places == first).all():
            places = first
    if places.size == places.shape[axis]:
        start, step = int(places.flat[0]), int(places.flat[min(1, places.size - 1)] - places.flat[0])
        if (step > 0 or places.size == 1) and (np.diff(places.ravel()) == step).all():
            return broadcast(sliced(value, axis, start, places.size, step), shape)
    index = operand(places.astype(np.int32 if value.shape[axis] < 2**31 else np.int64), "i64", "index")
    own = np.broadcast_shapes(resized(value.shape, axis, 1), places.shape)
    return broadcast(Value("gather", (value, index), own, (axis - value.rank,)), shape)


def take(value: Value, places: np.ndarray, axis: int) -> Value:
    """As NumPy's take: the axes of the places stand where this axis was."""
    lying = places.reshape(resized((1,) * value.rank, axis, places.size))
    return reshape(gather(value, lying, axis), resized(value.shape, axis, *places.shape))


def take_or_fill(value: Value, places: np.ndarray, axis: int, fill: Value | float) -> Value:
    """The same, with the fill at each place that is outside the axis."""
    size = value.shape[axis]
    is_inside = (places >= 0) & (places < size)
    if not is_inside.all():
        value = joined([value, filled(fill, resized(value.shape, axis, 1))], axis)
    return take(value, np.where(is_inside, places, size), axis)


def spread(value: Value, axis: int, step: int, fill: Value | float = 0) -> Value:
    """With its elements so far apart."""
    places = np.arange(max((value.shape[axis] - 1) * step + 1, 0))
    return take_or_fill(value, np.where(places % step == 0, places // step, -1), axis, fill)


def numbered(values: Sequence[Value]) -> list[np.ndarray]:
    """Each element's number, counted from 1 through all the values. An op that only moves data shows on these what
    it moves where."""
    starts = np.cumsum([1] + [value.size for value in values])
    return [
        np.arange(start, start + value.size).reshape(value.shape) for start, value in zip(starts, values, strict=False)
    ]


def rearranged(values: Sequence[Value], numbers: np.ndarray, fill: Value | float = 0) -> Value:
    """The elements that have these numbers, and the fill for 0."""
    if len(values) == 1 and numbers.all() and (by_axis := _axis_by_axis(values[0], numbers - 1)) is not None:
        return by_axis
    places, parts, start = numbers.copy(), list[Value](), 0
    for value in [filled(fill, (1,)), *values]:
        is_own = (numbers >= start) & (numbers < start + value.size)
        if is_own.any():
            places[is_own] += sum(part.size for part in parts) - start
            parts.append(reshape(value, [value.size]))
        start += value.size
    flat, places = joined(parts, 0), np.atleast_1d(places)
    if np.array_equal(places.ravel(), np.arange(flat.size)):
        return reshape(flat, numbers.shape)
    index = operand(places.astype(np.int32 if flat.size < 2**31 else np.int64), "i64", "index")
    return reshape(Value("gather", (flat, index), places.shape, (-1,)), numbers.shape)


def _axis_by_axis(value: Value, places: np.ndarray) -> Value | None:
    """For a flip, a roll, a reflection and the like, whose index along each axis is a vector."""
    if places.ndim != value.rank or places.ndim == 0:
        return None
    lines = [np.moveaxis(places, axis, -1)[(0,) * (places.ndim - 1)] for axis in range(places.ndim)]
    vectors = [np.unravel_index(line, value.shape)[axis] for axis, line in enumerate(lines)]
    if not np.array_equal(np.ravel_multi_index(np.ix_(*vectors), value.shape), places):
        return None
    for axis, vector in enumerate(vectors):
        value = take(value, vector, axis)
    return value


def scattered(terms: Value, places: np.ndarray, size: int, how: str = "sum", neutral: float = 0) -> Value:
    """Reduces the slices along the first axis that have the same place, into an axis of this size. A place outside
    that axis drops its slice."""
    sources = np.flatnonzero((places >= 0) & (places < size))
    if not sources.size:
        return filled(neutral, resized(terms.shape, 0, size))
    sources = sources[np.argsort(places[sources], kind="stable")]
    used, starts, counts = np.unique(places[sources], return_index=True, return_counts=True)
    # Places with about as many terms share a table, so that one busy place does not widen them all.
    widths, parts, rows = np.ceil(np.log2(counts) / 3), list[Value](), np.full(size, -1)
    for width in np.unique(widths):
        own = widths == width
        turns = np.arange(counts[own].max())
        members = sources[np.minimum(starts[own, None] + turns, sources.size - 1)]
        grouped = take_or_fill(terms, np.where(turns < counts[own, None], members, -1), 0, neutral)
        rows[used[own]] = sum(part.shape[0] for part in parts) + np.arange(own.sum())
        parts.append(reduced(how, grouped, [1], keep=False))
    return take_or_fill(joined(parts, 0), rows, 0, neutral)


def scattered_along(terms: Value, places: np.ndarray, axis: int, size: int) -> Value:
    """The sums of the slices along any one axis."""
    order = [axis, *resized(tuple(range(terms.rank)), axis)]
    return permute(scattered(permute(terms, order), places, size), inverse(order))


def scattered_flat(
    terms: Value, places: np.ndarray, shape: Sequence[int], how: str = "sum", neutral: float = 0
) -> Value:
    """The same for single elements, whose places count through this shape."""
    return reshape(scattered(reshape(terms, [terms.size]), places.ravel(), math.prod(shape), how, neutral), shape)


def combined(value: Value, terms: Value, places: np.ndarray, how: str | None, *, with_own: bool = True) -> Value:
    """Reduces each term into its place in the value, or without `how` writes it there. A negative place drops it."""
    is_kept = places.ravel() >= 0
    kept = places.ravel()[is_kept]
    if kept.size == 0:
        return value
    if how is None:
        (numbers,) = numbered([value])
        numbers.flat[kept] = value.size + 1 + np.flatnonzero(is_kept)
        return rearranged([value, terms], numbers)
    reduction, function, neutral = _SCATTERS[how]
    counts = np.bincount(kept, minlength=value.size).reshape(value.shape)
    new = scattered_flat(terms, places, value.shape, reduction, neutral)
    new = apply(function, value, new) if with_own else new
    if how == "mean":
        new = new / table(np.asarray(np.maximum(counts + with_own, 1)), "count")
    return where(table(np.asarray(counts > 0), "mask"), new, value)


def flipped(value: Value, axes: Iterable[int]) -> Value:
    for axis in axes:
        value = take(value, np.arange(value.shape[axis])[::-1], axis)
    return value
