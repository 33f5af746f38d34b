"""Arrays of PyTorch, NumPy and JAX. PyTorch and JAX are imported only once the user has imported them."""

import sys
from typing import Any

import numpy as np

from .library import Library
from .of_numpy import NumPy
from .raw import Raw, dtype_name, is_floating

__all__ = ["Library", "Raw", "dtype_name", "is_array", "is_floating", "library_named", "library_of", "to_raw"]


def _is_of(value: Any, module: str, kind: str) -> bool:
    return sys.modules.get(module) is not None and isinstance(value, getattr(sys.modules[module], kind))


def is_array(value: Any) -> bool:
    return (
        isinstance(value, np.ndarray | np.generic) or _is_of(value, "torch", "Tensor") or _is_of(value, "jax", "Array")
    )


def library_named(name: str, device: Any = None) -> Library:
    if name == "torch":
        from .of_torch import Torch

        return Torch(device or "cpu")
    if name == "jax":
        from .of_jax import Jax

        return Jax(device)
    if name != "numpy":
        raise ValueError(f"library is 'torch', 'jax' or 'numpy', not {name!r}")
    if device not in (None, "cpu"):
        raise ValueError(f"NumPy has no device {device!r}")
    return NumPy()


def library_of(array: Any) -> Library:
    """The library that makes arrays like this one, on its device."""
    if _is_of(array, "torch", "Tensor"):
        return library_named("torch", array.device)
    if _is_of(array, "jax", "Array"):
        from .of_jax import Jax

        return Jax.beside(array)
    if is_array(array):
        return NumPy()
    raise TypeError(f"expected an array of PyTorch, NumPy or JAX, not {type(array).__name__}")


def to_raw(value: Any) -> Raw:
    """Of an array, or of a Python number, which is exact in a dtype of 64 bits."""
    if isinstance(value, int | float | complex):
        value = np.asarray(value)
    return library_of(value).raw(value)
