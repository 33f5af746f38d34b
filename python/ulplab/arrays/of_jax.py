"""JAX's arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .library import Library
from .of_numpy import NumPy, numpy_dtype
from .raw import Raw


class Jax(Library):
    @classmethod
    def beside(cls, array: jax.Array) -> "Jax":
        if isinstance(array, jax.core.Tracer):
            raise TypeError("an array inside jit, grad or vmap has no values; call ulplab outside them")
        return cls(min(array.devices(), key=lambda device: device.id) if array.committed else None)

    @property
    def default_float(self) -> Any:
        return jax.dtypes.canonicalize_dtype(np.float64)

    def raw(self, array: jax.Array) -> Raw:
        return NumPy().raw(np.asarray(array))

    def array(self, raw: Raw) -> Any:
        # JAX has no dtypes of six bits, so it gets their codes.
        values = NumPy().array(raw._replace(dtype="u8") if raw.dtype in ("e2m3", "e3m2") else raw)
        if jax.dtypes.canonicalize_dtype(values.dtype) != values.dtype and raw.is_floating:
            raise TypeError(f"JAX would round {raw.dtype} to 32 bits; set jax_enable_x64")
        return jax.device_put(values, self.device)

    def cast(self, array: jax.Array, dtype: str) -> Any:
        return array.astype(numpy_dtype(dtype))

    def copy(self, array: jax.Array) -> Any:
        # A kernel may take an array's memory by donation.
        return jnp.copy(array)

    def refilled(self, array: jax.Array, raw: Raw) -> Any:
        return self.array(raw)

    def gradients(
        self, function: Callable[..., list[Any]], inputs: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Any]:
        results, pull_back = jax.vjp(function, *map(self.copy, inputs))
        pairs = zip(results, cotangents, strict=True)
        return list(pull_back([jnp.zeros_like(result) if g is None else g for result, g in pairs]))
