"""Ops that choose elements by their size, and give their indices."""

import math
from collections.abc import Sequence

import numpy as np

from ... import ties
from ...indexing import gather
from ...reductions import reduced, scanned
from ...value import Value, number
from ...views import reshape
from .call import Call, axes_of, axis_of, is_rounded, rule


def _indices(call: Call, x: Value, dim: int | None, count: int, *, largest: bool) -> Value:
    """The op's last result, if the first so many places in the order are beyond doubt."""
    is_close = False
    if is_rounded(x) and x.rank:
        lines = call.floats(x).ravel() if dim is None else np.moveaxis(call.floats(x), dim, -1)
        is_close = ties.has_close_ranks(lines if largest else -lines, count, x.unit)
    return call.chosen(-1, is_close=is_close, among=x)


def _at(call: Call, x: Value, dim: int, indices: Value) -> Sequence[Value]:
    if x.rank == 0 or indices.op == "refusal":
        return [indices if x.rank else x, indices]
    places = call.results[1].cpu().numpy()
    return [gather(x, places if places.ndim == x.rank else np.expand_dims(places, dim), axis_of(x, dim)), indices]


@rule("max min")
def _extreme(call: Call, x: Value, dim: int | None = None, keep: bool = False) -> Value | Sequence[Value]:
    extreme = reduced(f"a{call.name}", x, axes_of(x, dim))
    return extreme if dim is None else [extreme, _indices(call, x, dim, 1, largest=call.name == "max")]


@rule("argmax argmin")
def _place_of_extreme(call: Call, x: Value, dim: int | None, keep: bool) -> Value:
    return _indices(call, x, dim, 1, largest=call.name == "argmax")


@rule("topk")
def _top(call: Call, x: Value, count: int, dim: int, largest: bool, is_sorted: bool) -> Sequence[Value]:
    return _at(call, x, dim, _indices(call, x, dim, count, largest=largest))


@rule("sort kthvalue median nanmedian")
def _by_rank(call: Call, x: Value, *_: object) -> Value | Sequence[Value]:
    if len(call.results) == 2:
        dim = call.arguments["dim"]
        return _at(call, x, dim, _indices(call, x, dim, x.size, largest=True))
    if x.doubt or (is_rounded(x) and ties.has_close_ranks(call.floats(x).ravel(), x.size, x.unit)):
        return call.chosen(0, is_close=True, among=x)
    numbers, median = call.floats(x).ravel(), call.results[0].item()
    place = np.argmax(np.isnan(numbers) if np.isnan(median) else numbers == median)
    return gather(reshape(x, [x.size]), np.array([place]), 0) if x.size else number(math.nan)


@rule("cummax cummin")
def _running_extreme(call: Call, x: Value, dim: int) -> Sequence[Value]:
    extremes = scanned("maximum" if call.name == "cummax" else "minimum", x, dim)
    return [extremes, _indices(call, x, dim, x.size, largest=True)]
