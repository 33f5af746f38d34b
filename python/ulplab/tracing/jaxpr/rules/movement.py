"""Primitives that move, gather, scatter or sort elements."""

import math
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import lax

from ...indexing import combined, flipped, gather, numbered, rearranged, spread, take_or_fill
from ...strided import Layout, overwritten
from ...traced import UnsupportedError
from ...value import Shape, Value, broadcast
from ...views import joined, padded, permute, reshape, resized, sliced, strides_of
from .equation import Equation, rule


@rule("broadcast_in_dim")
def _broadcast(equation: Equation, x: Value) -> Value:
    sizes = dict(zip(equation["broadcast_dimensions"], x.shape, strict=True))
    return broadcast(reshape(x, [sizes.get(axis, 1) for axis in range(len(equation.shape))]), equation.shape)


@rule("reshape")
def _reshape(equation: Equation, x: Value) -> Value:
    return permute(x, equation["dimensions"] or range(x.rank))


@rule("transpose")
def _transpose(equation: Equation, x: Value) -> Value:
    return permute(x, equation["permutation"])


@rule("rev")
def _reverse(equation: Equation, x: Value) -> Value:
    return flipped(x, equation["dimensions"])


def _box(x: Value, starts: Sequence[int], shape: Shape, steps: Sequence[int] | None = None) -> Value:
    for axis, (start, count) in enumerate(zip(starts, shape, strict=True)):
        x = sliced(x, axis, start, count, steps[axis] if steps else 1)
    return x


@rule("slice")
def _slice(equation: Equation, x: Value) -> Value:
    return _box(x, equation["start_indices"], equation.shape, equation["strides"])


def _starts(equation: Equation, x: Value, shape: Shape) -> list[int]:
    """They are the last inputs, and are moved so that the box fits."""
    return [int(np.clip(equation.known(axis - x.rank), 0, x.shape[axis] - shape[axis])) for axis in range(x.rank)]


@rule("dynamic_slice")
def _dynamic_slice(equation: Equation, x: Value, *_: Value) -> Value:
    return _box(x, _starts(equation, x, equation.shape), equation.shape)


@rule("dynamic_update_slice")
def _update_slice(equation: Equation, x: Value, new: Value, *_: Value) -> Value:
    strides = tuple(strides_of(x.shape))
    offset = sum(start * stride for start, stride in zip(_starts(equation, x, new.shape), strides, strict=True))
    return overwritten(x, Layout(new.shape, strides, offset), new) if new.size else x


@rule("concatenate")
def _concatenate(equation: Equation, *parts: Value) -> Value:
    return joined(parts, equation["dimension"])


@rule("stack")
def _stack(equation: Equation, *parts: Value) -> Value:
    return joined([reshape(part, resized(equation.shape, equation["axis"], 1)) for part in parts], equation["axis"])


@rule("split unstack")
def _split(equation: Equation, x: Value) -> Sequence[Value]:
    axis = equation["axis"]
    sizes = [int(size) for size in equation.parameters.get("sizes", [1] * x.shape[axis])]
    return [sliced(x, axis, sum(sizes[:place]), size) for place, size in enumerate(sizes)]


@rule("tile")
def _tile(equation: Equation, x: Value) -> Value:
    return rearranged([x], np.tile(numbered([x])[0], equation["reps"]))


@rule("pad")
def _pad(equation: Equation, x: Value, fill: Value) -> Value:
    for axis, (before, after, between) in enumerate(equation["padding_config"]):
        x = padded(spread(x, axis, int(between) + 1, fill), axis, int(before), int(after), fill)
    return x


def _gathered(shape: Shape, indices: np.ndarray, numbers: Any, sizes: Shape, mode: Any) -> np.ndarray:
    """The places that a gather reads in an array of this shape, and −1 where it fills."""
    places = jnp.arange(math.prod(shape)).reshape(shape)
    return np.asarray(lax.gather(places, indices, numbers, sizes, mode=mode, fill_value=-1)).astype(np.int64)


@rule("gather")
def _gather(equation: Equation, x: Value, index: Value) -> Value:
    numbers, sizes, mode = equation["dimension_numbers"], equation["slice_sizes"], equation["mode"]
    fill = math.nan if equation["fill_value"] is None else float(equation["fill_value"])
    trailing = tuple(range(index.rank - 1, len(equation.shape)))
    if numbers == lax.GatherDimensionNumbers(trailing, (0,), (0,)) and sizes[1:] == x.shape[1:]:
        # The rows of an embedding, which has too many elements to number them all.
        rows = _gathered(x.shape[:1], equation.known(1), numbers._replace(offset_dims=()), (1,), mode)
        return take_or_fill(x, rows, 0, fill)
    return rearranged([x], np.asarray(_gathered(x.shape, equation.known(1), numbers, sizes, mode) + 1), fill)


_SCATTERS = {"scatter": None, "scatter-add": "sum", "scatter-mul": "prod", "scatter-max": "amax", "scatter-min": "amin"}


@rule(" ".join([*_SCATTERS, "scatter-sub"]))
def _scatter(equation: Equation, x: Value, index: Value, terms: Value) -> Value:
    own = equation["dimension_numbers"]
    if equation.name == "scatter" and equation["update_jaxpr"] and equation["update_jaxpr"].eqns:
        raise UnsupportedError("there is no rule for a scatter that applies a function")
    widths = iter(terms.shape[axis] for axis in own.update_window_dims)
    single = (*own.inserted_window_dims, *own.operand_batching_dims)
    sizes = tuple(1 if axis in single else next(widths) for axis in range(x.rank))
    # Where a gather would clamp an index that was promised to be in bounds, a scatter drops it.
    mode = "clip" if equation["mode"] == lax.GatherScatterMode.CLIP else "fill"
    places = _gathered(x.shape, equation.known(1), lax.GatherDimensionNumbers(*own), sizes, mode)
    return combined(x, -terms if equation.name == "scatter-sub" else terms, places, _SCATTERS.get(equation.name, "sum"))


@rule("top_k")
def _top(equation: Equation, x: Value) -> Sequence[Value]:
    indices, axis = equation.results[1], equation.parameters.get("axis", -1) % x.rank
    return gather(x, np.asarray(indices.known()), axis), indices.frozen()


@rule("sort")
def _sort(equation: Equation, *values: Value) -> Sequence[Value]:
    axis, keys = equation["dimension"], equation["num_keys"]
    # Running the sort itself refuses keys that are too close.
    equation.results[0].known()
    places = lax.broadcasted_iota(np.int32, equation.shape, axis)
    order = lax.sort([*(jnp.asarray(equation.known(key)) for key in range(keys)), places], axis, num_keys=keys)[-1]
    return [gather(value, np.asarray(order), axis) for value in values]
