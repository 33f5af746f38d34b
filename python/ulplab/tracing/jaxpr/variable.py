"""An array of a jaxpr: its value in the trace, and how JAX computes it where an index depends on that."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np

from ..dtypes import lab_name
from ..traced import UnsupportedError
from ..value import Value, filled, operand, refusal, stored_number, table


@dataclass(eq=False)
class Variable:
    value: Value
    dtype: Any
    sources: Sequence[Variable] = ()
    compute: Callable[..., Any] | None = None
    """Takes the arrays of the sources. It raises UnsupportedError if a sound kernel might choose otherwise."""
    array: Any = None

    @classmethod
    def given(cls, array: Any, name: str, position: int | None = None) -> Variable:
        try:
            value = operand(array, lab_name(array.dtype), name, position)
        except UnsupportedError as error:
            value = refusal(f"cannot trace {name}: {error}", array.shape)
        return cls(value, array.dtype, array=array)

    @classmethod
    def literal(cls, literal: Any, dtype: Any) -> Variable:
        array = np.asarray(literal, dtype)
        if array.ndim or array.dtype.kind == "c":
            return cls.given(array, "c")
        typed = literal if isinstance(literal, int | float) else array.item()
        return cls(stored_number(typed, lab_name(dtype)), dtype, array=array)

    @property
    def is_floating(self) -> bool:
        return jnp.issubdtype(self.dtype, jnp.inexact)

    def known(self) -> Any:
        """Each op takes JAX a compilation, so only those run that are needed."""
        path = [self]
        while path:
            last = path[-1]
            if missing := [source for source in last.sources if source.array is None]:
                path += missing
            elif path.pop().array is None and last.compute:
                last.array = last.compute(*(source.array for source in last.sources))
        return self.array

    def frozen(self) -> Value:
        """As a constant."""
        array = np.asarray(self.known())
        if array.size == 0:
            return filled(0, array.shape)
        if self.is_floating:
            return operand(array, lab_name(array.dtype), "table", varies=False)
        return table(array, "mask" if array.dtype == bool else "table")
