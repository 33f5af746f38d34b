"""Ops that only move elements, and their gradients."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ...indexing import flipped, gather, numbered, rearranged, scattered_flat, spread, take
from ...value import Value, number, rounded, table, where
from ...views import joined, padded, reshape, resized, sliced
from .call import Call, axis_of, rule

aten = torch.ops.aten


@rule("cat stack")
def _join(call: Call, parts: Sequence[Value], dim: int) -> Value:
    axis = dim % len(call.shape)
    if call.name == "stack":
        parts = [reshape(part, resized(call.shape, axis, 1)) for part in parts]
    return joined([rounded(part, call.dtype) for part in parts if part.size], axis)


@rule("constant_pad_nd")
def _pad(call: Call, x: Value, widths: Sequence[int], fill: float) -> Value:
    for turn in range(len(widths) // 2):
        x = padded(x, x.rank - 1 - turn, widths[2 * turn], widths[2 * turn + 1], rounded(fill, call.dtype))
    return x


@rule("tril triu")
def _triangle(call: Call, x: Value, diagonal: int) -> Value:
    return where(table(getattr(np, call.name)(np.ones(x.shape[-2:], bool), diagonal), "mask"), x, 0)


@rule("flip")
def _flip(call: Call, x: Value, dims: Sequence[int]) -> Value:
    return flipped(x, [dim % x.rank for dim in dims if x.rank])


@rule("embedding")
def _embedding(call: Call, rows: Value, index: Value, *_: object) -> Value:
    return take(rows, call.known(index), 0)


@rule("index_select")
def _index_select(call: Call, x: Value, dim: int, index: Value) -> Value:
    return take(x, call.known(index), axis_of(x, dim)) if x.rank else x


@rule("gather")
def _gather(call: Call, x: Value, dim: int, index: Value, sparse: bool) -> Value:
    x, places = reshape(x, x.shape or (1,)), np.atleast_1d(call.known(index))
    for axis in set(range(x.rank)) - {axis_of(x, dim)}:
        x = sliced(x, axis, 0, places.shape[axis])
    return gather(x, places, axis_of(x, dim))


@rule("index _unsafe_index")
def _index(call: Call, x: Value, indices: Sequence[Value | None]) -> Value:
    given = [(axis, call.known(index)) for axis, index in enumerate(indices) if index is not None]
    if len(given) == 1 and given[0][1].dtype.kind == "i":
        axis, places = given[0]
        return take(x, places % x.shape[axis], axis)
    return moved(call, [x])


@rule("slice_backward select_backward")
def _slice_backward(call: Call, g: Value, shape: Sequence[int], dim: int, start: int, *rest: int) -> Value:
    axis, size = dim % len(shape), shape[dim]
    places = range(size)[start : rest[0] : rest[1]] if rest else range(start % size, start % size + 1)
    g = reshape(g, resized(call.shape, axis, len(places)))
    if not places:
        return number(0)
    return padded(spread(g, axis, places.step), axis, places[0], size - 1 - places[-1], number(0))


def on_numbers(call: Call, numbers: dict[Value, np.ndarray], op: Any = None, **others: Any) -> np.ndarray:
    """What the op gives with these numbers in place of its values. Its other tensors are indices."""

    def replaced(name: str, arg: Any) -> Any:
        if name in others:
            return others[name]
        if isinstance(arg, list | tuple):
            return [replaced(name, item) for item in arg]
        if not torch.is_tensor(arg):
            return arg
        value = call.values[id(arg)]
        is_index = value not in numbers or name in ("index", "indices", "mask")
        return torch.tensor(call.known(value)) if is_index else torch.tensor(numbers[value], dtype=torch.float64)

    arguments = {name: replaced(name, arg) for name, arg in call.arguments.items()}
    op = op or getattr(aten, call.name)
    keywords = {
        own.name: arguments.pop(own.name) for own in call.op._schema.arguments if own.kwarg_only and not own.is_out
    }
    return np.asarray(op(*arguments.values(), **keywords).numpy().astype(np.int64))


def moved(call: Call, values: Sequence[Value], fill: Value | float = 0, **others: Any) -> Value:
    values = list(dict.fromkeys(values))
    return rearranged(values, on_numbers(call, dict(zip(values, numbered(values), strict=True)), **others), fill)


_PADS = [f"{kind}_pad{rank}d" for kind in ("reflection", "replication") for rank in (1, 2, 3)]
_NEAREST = [f"{kind}{rank}d" for kind in ("upsample_nearest", "_upsample_nearest_exact") for rank in (1, 2, 3)]


@rule(" ".join(_PADS + _NEAREST))
@rule("roll repeat take masked_select diag_embed diagonal_backward im2col pixel_shuffle pixel_unshuffle")
@rule("channel_shuffle masked_scatter_backward rot90 max_unpool2d max_unpool3d")
def _move(call: Call, x: Value, *_: object) -> Value:
    return moved(call, [x])


@rule("slice_scatter select_scatter diagonal_scatter as_strided_scatter")
def _overwrite(call: Call, x: Value, source: Value, *_: object) -> Value:
    return moved(call, [x, source])


@rule("masked_scatter index_copy")
def _overwrite_from_last(call: Call, x: Value, *rest: Any) -> Value:
    return moved(call, [x, rest[-1]])


@rule("index_fill")
def _index_fill(call: Call, x: Value, dim: int, index: Value, fill: Value | float) -> Value:
    if x.rank == 0:
        return number(fill) if index.size else x
    chosen = np.isin(np.arange(x.shape[dim]), call.known(index) % x.shape[dim])
    mask = table(chosen.reshape(resized((1,) * x.rank, axis_of(x, dim), x.shape[dim])), "mask")
    return where(mask, rounded(fill, call.dtype), x)


def _summed_back(call: Call, g: Value, forward: Any) -> Value:
    """The gradient of a movement, which takes a tensor of the result's shape."""
    numbers = torch.arange(1, math.prod(call.shape) + 1, dtype=torch.float64).reshape(call.shape)
    return scattered_flat(g, forward(numbers).numpy().astype(np.int64) - 1, call.shape)


@rule(" ".join(f"{name}_backward" for name in _PADS))
def _pad_backward(call: Call, g: Value, x: Value, widths: Sequence[int]) -> Value:
    return _summed_back(call, g, lambda x: getattr(aten, call.name.removesuffix("_backward"))(x, widths))


@rule(" ".join(f"{name}_backward" for name in _NEAREST))
def _nearest_backward(call: Call, g: Value, size: Sequence[int], shape: Sequence[int], *scales: float) -> Value:
    return _summed_back(call, g, lambda x: getattr(aten, call.name.removesuffix("_backward")).default(x, size, *scales))


@rule("unfold_backward")
def _unfold_backward(call: Call, g: Value, shape: Sequence[int], *arguments: int) -> Value:
    return _summed_back(call, g, lambda x: x.unfold(*arguments))


@rule("col2im")
def _fold(call: Call, columns: Value, size: Sequence[int], *arguments: Sequence[int]) -> Value:
    return _summed_back(call, columns, lambda x: aten.im2col(x, *arguments))
