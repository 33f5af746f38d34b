"""Ops that write or add terms at indices."""

from collections.abc import Sequence

import numpy as np
import torch

from ...indexing import combined, places_in, scattered, scattered_along
from ...value import Term, Value, broadcast, rounded, scaled, table, where
from ...views import fitted, reshape, sliced
from .call import Call, axis_of, rule

_REDUCTIONS: dict[str | None, str] = {"add": "sum", "multiply": "prod"}


@rule("scatter scatter_add scatter_reduce")
def _scatter(call: Call, x: Value, dim: int, index: Value, source: Term, *_: object) -> Value:
    x, indices = reshape(x, x.shape or (1,)), np.atleast_1d(call.known(index))
    if indices.size == 0:
        return x
    terms = rounded(source, call.dtype)
    for axis in range(terms.rank):
        terms = sliced(terms, axis, 0, indices.shape[axis])
    coordinates = np.indices(indices.shape)
    coordinates[dim] = indices
    how = "sum" if call.name == "scatter_add" else call.arguments.get("reduce")
    places = np.asarray(np.ravel_multi_index(tuple(coordinates), x.shape))
    return combined(
        x,
        fitted(terms, indices.shape),
        places,
        _REDUCTIONS.get(how, how),
        with_own=call.arguments.get("include_self", True),
    )


@rule("index_put _index_put_impl _unsafe_index_put")
def _index_put(call: Call, x: Value, indices: Sequence[Value | None], terms: Value, adds: bool, *_: object) -> Value:
    mask = indices[0]
    if len(indices) == 1 and mask and call.tensor(mask).dtype == torch.bool and terms.size == 1 and not adds:
        # This needs no places, and so allows a mask that is in doubt.
        return where(reshape(mask, mask.shape + (1,) * (x.rank - mask.rank)), reshape(terms, ()), x)
    known = [None if index is None else torch.tensor(call.known(index)) for index in indices]
    places = torch.ops.aten.index(torch.from_numpy(places_in(x.shape)), known).numpy()
    terms = broadcast(reshape(terms, terms.shape[max(terms.rank - places.ndim, 0) :]), places.shape)
    return combined(x, terms, places, "sum" if adds else None)


@rule("put")
def _put(call: Call, x: Value, index: Value, terms: Value, adds: bool) -> Value:
    return combined(x, terms, call.known(index) % x.size, "sum" if adds else None)


@rule("index_add")
def _index_add(call: Call, x: Value, dim: int, index: Value, terms: Value, alpha: float) -> Value:
    if x.rank == 0 or terms.size == 0:
        return combined(x, scaled(terms, alpha), call.known(index), "sum") if terms.size else x
    return x + scattered_along(scaled(terms, alpha), call.known(index).ravel(), axis_of(x, dim), x.shape[dim])


@rule("index_reduce")
def _index_reduce(call: Call, x: Value, dim: int, index: Value, terms: Value, how: str, with_own: bool) -> Value:
    places = np.take(places_in(x.shape or (1,)), call.known(index).ravel(), dim)
    return combined(x, terms, places, how, with_own=with_own)


@rule("embedding_dense_backward")
def _embedding_backward(call: Call, g: Value, index: Value, rows: int, padding: int, by_frequency: bool) -> Value:
    places = call.known(index).ravel()
    sums = scattered(reshape(g, [places.size, g.shape[-1]]), np.where(places == padding, -1, places), rows)
    return sums / table(np.bincount(places, minlength=rows).clip(1)[:, None], "count") if by_frequency else sums
