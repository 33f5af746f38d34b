"""Reshapes, permutations, slices and joins. Each undoes or absorbs the one before it where it can."""

import math
from collections.abc import Iterable, Sequence

from .value import Shape, Value, broadcast, filled

# A step of a formula has a limited size.
_MOST_PARTS = 128


def without_ones(shape: Iterable[int]) -> Shape:
    return tuple(size for size in shape if size != 1)


def reshape(value: Value, shape: Iterable[int]) -> Value:
    shape = tuple(shape)
    if value.op == "reshape":
        value = value.args[0]
    if value.shape == shape:
        return value
    if value.op == "broadcast_to" and value.args[0].shape == ():
        return broadcast(value.args[0], shape)
    return broadcast(value, shape) if value.op == "number" else Value("reshape", (value,), shape)


def permute(value: Value, order: Iterable[int]) -> Value:
    order = tuple(order)
    shape = [value.shape[axis] for axis in order]
    moved = [axis for axis in order if value.shape[axis] != 1]
    if moved == sorted(moved) or (value.op == "broadcast_to" and value.args[0].shape == ()):
        return reshape(value, shape)
    inner = value.args[0] if value.op == "reshape" else value
    if inner.op == "permute" and without_ones(inner.shape) == without_ones(value.shape):
        value, sources = inner.args[0], [axis for axis in inner.detail if inner.args[0].shape[axis] != 1]
        return reshape(_long_axes_in_order(value, [sources[sorted(moved).index(axis)] for axis in moved]), shape)
    if inner is not value and inner.rank < value.rank and without_ones(inner.shape) == without_ones(value.shape):
        sources = [axis for axis in range(inner.rank) if inner.shape[axis] != 1]
        return reshape(_long_axes_in_order(inner, [sources[sorted(moved).index(axis)] for axis in moved]), shape)
    return Value("permute", (value,), shape, order)


def _long_axes_in_order(value: Value, axes: list[int]) -> Value:
    """The axes of size 1 stay where they are."""
    return permute(value, [axis if size == 1 else axes.pop(0) for axis, size in enumerate(value.shape)])


def inverse(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


def transposed(value: Value) -> Value:
    return permute(value, [*range(value.rank - 2), value.rank - 1, value.rank - 2])


def fitted(value: Value, shape: Shape) -> Value:
    """In this shape, which has as many elements or is one that it broadcasts to."""
    return reshape(value, shape) if value.size == math.prod(shape) else broadcast(value, shape)


def resized(shape: Shape, axis: int, *sizes: int) -> Shape:
    """With these sizes in place of one axis."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def along(value: Value, axis: int, rank: int) -> Value:
    """A vector that lies along one axis of so many."""
    return reshape(value, (value.size,) + (1,) * (rank - 1 - axis))


def sliced(value: Value, axis: int, start: int, count: int, step: int = 1) -> Value:
    shape, step = resized(value.shape, axis, count), step if count > 1 else 1
    if shape == value.shape:
        return value
    if count == 0:
        return filled(0, shape)
    if value.op == "broadcast_to" and value.args[0].shape == ():
        return broadcast(value.args[0], shape)
    if value.op == "slice" and value.detail[0] == axis:
        _, first, stride = value.detail
        return sliced(value.args[0], axis, first + start * stride, count, step * stride)
    if value.op == "cat" and value.detail[0] == axis:
        parts, offset = [], 0
        for part in value.args:
            skipped = max(0, -((start - offset) // step))
            places = range(start - offset, min(part.shape[axis], start - offset + count * step), step)[skipped:]
            parts += [sliced(part, axis, places.start, len(places), step)] if places else []
            offset += part.shape[axis]
        return joined(parts, axis)
    return Value("slice", (value,), shape, (axis, start, step))


def joined(values: Sequence[Value], axis: int) -> Value:
    parts = [value for value in values if value.shape[axis]] or [values[0]]
    parts = [
        part for value in parts for part in (value.args if (value.op, value.detail) == ("cat", (axis,)) else [value])
    ]
    if len(parts) == 1:
        return parts[0]
    return Value("cat", tuple(parts), resized(parts[0].shape, axis, sum(part.shape[axis] for part in parts)), (axis,))


def in_groups(value: Value) -> Value:
    """A join of few enough parts for one step."""
    if len(value.args) <= _MOST_PARTS:
        return value
    axis, groups = value.detail[0], range(0, len(value.args), _MOST_PARTS)
    parts = [joined(value.args[start : start + _MOST_PARTS], axis) for start in groups]
    return in_groups(Value("cat", tuple(parts), value.shape, (axis,)))


def padded(value: Value, axis: int, before: int, after: int, fill: Value) -> Value:
    """A negative width cuts."""
    size = value.shape[axis]
    start, stop = min(max(-before, 0), size), max(size + min(after, 0), 0)
    length = size + before + after
    kept = sliced(value, axis, start, max(stop - start, 0))
    before = min(max(before, 0), length)
    widths = (before, length - before - kept.shape[axis])
    first, last = (filled(fill, resized(value.shape, axis, width)) for width in widths)
    return joined([first, kept, last], axis)


def strides_of(shape: Sequence[int]) -> list[int]:
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
