"""Traces a JAX function through its jaxpr."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from ..dtypes import lab_name
from ..naming import leaves
from ..text import written
from ..traced import Traced, TraceError, UnsupportedError
from .interpreter import interpret
from .variable import Variable


def trace(function: Callable[..., Any], inputs: Sequence[Any], names: Sequence[str]) -> list[Traced]:
    return _traced(lambda *arguments: _arrays(function(*arguments)), inputs, names)


def trace_gradients(
    function: Callable[..., Any],
    inputs: Sequence[Any],
    cotangents: Sequence[Any],
    names: Sequence[str],
    wanted: Collection[int],
) -> dict[int, Traced]:
    varied = [place for place, given in enumerate(inputs) if place in wanted and _is_floating(given)]

    def gradients(*arguments: Any) -> Sequence[jax.Array]:
        seeds = arguments[len(inputs) :]

        def seeded_results(*primals: jax.Array) -> dict[int, jax.Array]:
            results = _arrays(function(*_replaced(arguments[: len(inputs)], varied, primals)))
            if len(results) != len(seeds):
                raise ValueError(f"the reference gives {len(results)} results, for {len(seeds)} cotangents")
            return {at: result for at, result in enumerate(results) if seeds[at] is not None and _is_floating(result)}

        results, pull_back = jax.vjp(seeded_results, *(arguments[place] for place in varied))
        return list(pull_back({at: seeds[at].reshape(own.shape).astype(own.dtype) for at, own in results.items()}))

    return dict(zip(varied, _traced(gradients, [*inputs, *cotangents], names), strict=True))


def _is_floating(value: Any) -> bool:
    return isinstance(value, jax.Array) and jnp.issubdtype(value.dtype, jnp.floating)


def _replaced(items: Sequence[Any], places: Sequence[int], new: Sequence[Any]) -> list[Any]:
    by_place = dict(zip(places, new, strict=True))
    return [by_place.get(place, item) for place, item in enumerate(items)]


def _arrays(returned: Any) -> list[jax.Array]:
    results = [leaf for leaf in leaves(returned) if isinstance(leaf, jax.Array)]
    if not results:
        raise TraceError(f"the reference returned {type(returned).__name__}, and no array of JAX")
    return results


def _traced(function: Callable[..., Any], inputs: Sequence[Any], names: Sequence[str]) -> list[Traced]:
    places = [place for place, given in enumerate(inputs) if isinstance(given, jax.Array)]
    try:
        closed = jax.make_jaxpr(lambda *arrays: function(*_replaced(inputs, places, arrays)))(
            *(inputs[place] for place in places)
        )
    except jax.errors.JAXTypeError as error:
        raise TraceError(f"cannot trace the reference, as jax.jit could not: {str(error).splitlines()[0]}") from error
    results = interpret(closed, [Variable.given(inputs[place], names[place], place) for place in places])
    try:
        return [written(result.value, lab_name(result.dtype)) for result in results]
    except UnsupportedError as error:
        raise TraceError(f"cannot trace the result of the reference: {error}") from None
