"""Turns a PyTorch or JAX function into a formula of the lab, with the roundings that its dtypes make.

A framework is imported only when it is given one of its arrays.
"""

import sys
from collections.abc import Callable, Collection, Sequence
from types import ModuleType
from typing import Any

from .naming import input_names, leaves
from .traced import Traced, TraceError

__all__ = ["TraceError", "Traced", "trace", "trace_gradients"]


def trace(function: Callable[..., Any], inputs: Sequence[Any], names: Sequence[str] | None = None) -> list[Traced]:
    """One formula for each array that `function(*inputs)` returns, in order. Inputs that are no arrays are constants.

    Without `names`, the operands are named after the function's parameters.
    """
    traces: list[Traced] = _framework(inputs).trace(function, inputs, input_names(function, len(inputs), names))
    return traces


def trace_gradients(
    function: Callable[..., Any],
    inputs: Sequence[Any],
    cotangents: Sequence[Any],
    names: Sequence[str] | None = None,
    wanted: Collection[int] | None = None,
) -> dict[int, Traced]:
    """The gradients of the wanted inputs, or of all floating ones, in the steps of the framework's own backward pass.

    There is one cotangent for each result, or None to leave a result out. They count as inputs after the real ones.
    """
    gradient_names = ["g"] if len(cotangents) == 1 else [f"g{place}" for place in range(len(cotangents))]
    all_names = input_names(function, len(inputs), names) + gradient_names
    places = range(len(inputs)) if wanted is None else wanted
    traces: dict[int, Traced] = _framework(inputs).trace_gradients(function, inputs, cotangents, all_names, places)
    return traces


def _framework(inputs: Sequence[Any]) -> ModuleType:
    def has(module: str, kind: str) -> bool:
        return module in sys.modules and any(
            isinstance(leaf, getattr(sys.modules[module], kind)) for leaf in leaves(list(inputs))
        )

    if has("torch", "Tensor"):
        from . import pytorch

        return pytorch
    if has("jax", "Array"):
        from . import jaxpr

        return jaxpr
    raise TraceError(
        "a function is traced on PyTorch tensors or JAX arrays, and no input is one; for NumPy arrays, give the"
        " reference as a name or a formula"
    )
