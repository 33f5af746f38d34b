"""Reductions, scans and matrix products. Those that the language lacks are trees of elementwise steps."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from .value import Shape, Term, Value, apply, filled, number, where
from .views import joined, permute, reshape, sliced, transposed

_OF_NOTHING = {"sum": 0, "prod": 1, "logsumexp": -math.inf, "amax": -math.inf, "amin": math.inf}


def kept_shape(shape: Shape, axes: Iterable[int]) -> Shape:
    axes = set(axes)
    return tuple(1 if axis in axes else size for axis, size in enumerate(shape))


def over(op: str, value: Value, axes: Iterable[int], shape: Shape, *more: Term) -> Value:
    """A function of the language whose second argument is its axes."""
    if value.rank == 0:
        return reshape(over(op, reshape(value, [1]), [0], (1,), *more), ())
    from_end = tuple(sorted({axis % value.rank - value.rank for axis in axes}))
    return Value(op, (value, *map(number, more)), shape, (from_end,))


def reduced(op: str, value: Value, axes: Sequence[int], *more: Term, keep: bool = True) -> Value:
    axes = [axis % value.rank for axis in axes] if value.rank else []
    kept = kept_shape(value.shape, axes)
    shape = kept if keep else tuple(size for axis, size in enumerate(value.shape) if axis not in axes)
    count = math.prod(value.shape[axis] for axis in axes)
    if count == 0:
        return filled(_OF_NOTHING.get(op, math.nan), shape)
    if count == 1 and op in ("sum", "prod", "amax", "amin"):
        return reshape(value, shape)
    if op == "prod":
        return reshape(_product(value, axes, count), shape)
    if not axes:
        return reshape(over(op, reshape(value, (*kept, 1)), [-1], (*kept, 1), *more), shape)
    return reshape(over(op, value, axes, kept, *more), shape)


def _product(value: Value, axes: Sequence[int], count: int) -> Value:
    others = [axis for axis in range(value.rank) if axis not in axes]
    rest, last = (
        reshape(permute(value, [*others, *axes]), [*(value.shape[axis] for axis in others), count]),
        len(others),
    )
    while (count := rest.shape[last]) > 1:
        pairs = sliced(rest, last, 0, count // 2, 2) * sliced(rest, last, 1, count // 2, 2)
        rest = joined([pairs, sliced(rest, last, count - 1, count % 2)], last)
    return rest


def scanned(op: str, value: Value, axis: int) -> Value:
    """The running `+`, `*`, `maximum`, `minimum` or `logaddexp`."""
    if value.rank == 0:
        return value
    axis %= value.rank
    if op == "+":
        return over("cumsum", value, [axis], value.shape)
    # After Hillis and Steele. Each result takes as many steps as it would in a loop, and so has their allowance.
    count, distance = value.shape[axis], 1
    while distance < count:
        later = apply(op, sliced(value, axis, 0, count - distance), sliced(value, axis, distance, count - distance))
        value, distance = joined([sliced(value, axis, 0, distance), later], axis), 2 * distance
    return value


def truth_over(op: str, value: Value, axes: Sequence[int], *, keep: bool) -> Value:
    """`amax` for any, and `amin` for all."""
    return apply(">", reduced(op, where(value, 1, 0), axes, keep=keep), 0)


def summed_to(value: Value, shape: Shape) -> Value:
    """The gradient of broadcasting from this shape."""
    wanted = (1,) * (value.rank - len(shape)) + shape
    return reshape(reduced("sum", value, [axis for axis, size in enumerate(wanted) if size == 1]), shape)


def matmul(left: Value, right: Value) -> Value:
    """Of two values that have at least two axes."""
    shape = (*np.broadcast_shapes(left.shape[:-2], right.shape[:-2]), left.shape[-2], right.shape[-1])
    return Value("@", (left, right), shape) if left.shape[-1] else filled(0, shape)


def with_batch_axes(left: Value, right: Value) -> tuple[Value, Value]:
    """The factors of a product as they were before a framework merged their leading axes. The product then has the
    same elements in the same order, and the reshapes around it cancel."""
    before = left.args[0] if left.op == "reshape" else left
    if right.rank == 2 and before.rank > 2 and before.shape[-1] == left.shape[-1]:
        return before, right
    for factor in (left, right):
        inner = factor.args[0] if _is_transposed(factor) else factor
        if left.rank == 3 and inner.op == "reshape" and inner.args[0].shape[-2:] == inner.shape[-2:]:
            batch = inner.args[0].shape[:-2]
            return _in_batches(left, batch), _in_batches(right, batch)
    return left, right


def _is_transposed(value: Value) -> bool:
    return value.op == "permute" and value.detail == (*range(value.rank - 2), value.rank - 1, value.rank - 2)


def _in_batches(value: Value, batch: Shape) -> Value:
    if _is_transposed(value):
        return transposed(_in_batches(value.args[0], batch))
    return reshape(value, batch + value.shape[-2:])


def position(value: Value, axis: int) -> Value:
    """0, 1, 2, … along one axis of the value."""
    others = [other for other in range(value.rank) if other != axis % value.rank]
    index = over("index", value, [axis], kept_shape(value.shape, others))
    index.varies, index.doubt, index.unit = False, None, 0.0
    return index
