"""Reads and writes strided views of a block of memory, as slices and permutations where they are such."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .indexing import numbered, rearranged, take
from .value import Shape, Value, broadcast
from .views import inverse, joined, permute, reshape, sliced, strides_of


class Layout(NamedTuple):
    """Where an array's elements lie in its memory."""

    shape: Shape
    strides: Shape
    offset: int

    def order(self) -> list[int]:
        """The axes that move through memory, from the slowest."""
        moving = [axis for axis, size in enumerate(self.shape) if size > 1 and self.strides[axis]]
        return sorted(moving, key=lambda axis: -self.strides[axis])

    def end(self) -> int:
        return self.offset + 1 + sum((self.shape[axis] - 1) * self.strides[axis] for axis in self.order())

    def is_dense(self) -> bool:
        """Whether it has each element from its offset to its end once."""
        sizes, strides = ([of[axis] for axis in self.order()] for of in (self.shape, self.strides))
        return math.prod(sizes) == math.prod(self.shape) and strides == strides_of(sizes)

    def places(self) -> np.ndarray:
        steps = np.ix_(*(np.arange(size) * stride for size, stride in zip(self.shape, self.strides, strict=True)))
        return sum(steps, np.array(self.offset))


class _Run(NamedTuple):
    start: int
    length: int = 1
    step: int = 1


def in_memory_order(value: Value, layout: Layout) -> Value:
    order = layout.order()
    return permute(value, [order.pop(0) if size > 1 else axis for axis, size in enumerate(layout.shape)])


def viewed(block: Value, layout: Layout) -> Value:
    """The block has its elements in the order of memory."""
    order = layout.order()
    for shape, runs in _boxes(block.shape, layout):
        value = reshape(block, shape)
        for axis, run in enumerate(runs):
            value = sliced(value, axis, *run)
        # Permuted where it stands, so that axes of size 1 need not come and go.
        long = [axis for axis, size in enumerate(value.shape) if size > 1]
        sources = [long[turn] for turn in inverse(order)]
        value = permute(value, [sources.pop(0) if size > 1 else axis for axis, size in enumerate(value.shape)])
        own = [size if axis in order else 1 for axis, size in enumerate(layout.shape)]
        return broadcast(reshape(value, own), layout.shape)
    return rearranged([block], layout.places() + 1)


def overwritten(block: Value, layout: Layout, new: Value) -> Value:
    """The block once a view of it has been given new elements."""
    if new.size == block.size and layout.is_dense():
        return in_memory_order(new, layout)
    for shape, runs in _boxes(block.shape, layout):
        if math.prod(run.length for run in runs) == new.size:
            return _put(reshape(block, shape), runs, in_memory_order(new, layout))
    numbers, new_numbers = numbered([block, new])
    numbers.flat[layout.places().ravel()] = new_numbers.ravel()
    return rearranged([block, new], numbers)


def _boxes(shape: Shape, layout: Layout) -> Iterator[tuple[Shape, list[_Run]]]:
    """Shapes of the block in which the view is a run along each axis: its own, and one that is made for the view."""
    rest, made = math.prod(shape), []
    for axis in layout.order():
        stride = math.gcd(rest, layout.strides[axis])
        made.append(rest // stride)
        rest = stride
    for candidate in (shape, (*made, rest) if rest > 1 else tuple(made)):
        if (runs := _runs(candidate, layout)) is not None:
            yield candidate, runs


def _runs(shape: Shape, layout: Layout) -> list[_Run] | None:
    strides, last = strides_of(shape), -1
    runs = [_Run(layout.offset // stride % size) for size, stride in zip(shape, strides, strict=True)]
    for own in layout.order():
        size, stride = layout.shape[own], layout.strides[own]
        axis = next((axis for axis in range(len(shape)) if shape[axis] > 1 and strides[axis] <= stride), -1)
        step, excess = divmod(stride, strides[axis])
        if axis <= last or excess or runs[axis].start + (size - 1) * step >= shape[axis]:
            return None
        runs[axis], last = _Run(runs[axis].start, size, step), axis
    return runs


def _put(old: Value, runs: Sequence[_Run], new: Value, axis: int = 0) -> Value:
    if axis == old.rank:
        return reshape(new, old.shape)
    (start, length, step), size = runs[axis], old.shape[axis]
    inner = _put(sliced(old, axis, start, length, step), runs, new, axis + 1)
    if step == 1:
        end = start + length
        return joined([sliced(old, axis, 0, start), inner, sliced(old, axis, end, size - end)], axis)
    places = np.arange(size)
    places[start::step][:length] = size + np.arange(length)
    return take(joined([old, inner], axis), places, axis)
