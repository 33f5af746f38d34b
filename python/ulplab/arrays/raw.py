"""An array as the lab takes it, and the names of dtypes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _native

_KINDS = {"u": "uint", "i": "int", "f": "float", "c": "complex"}
_LONG_NAMES = {
    "bf16": "bfloat16",
    "bool": "bool",
    "e2m1": "float4_e2m1fn",
    "e2m3": "float6_e2m3fn",
    "e3m2": "float6_e3m2fn",
    "e8m0": "float8_e8m0fnu",
}


class Raw(NamedTuple):
    dtype: str
    shape: Sequence[int]
    data: Any
    """A NumPy array of the elements' bytes, in row-major order. It may share its source's memory."""

    @property
    def is_floating(self) -> bool:
        return is_floating(self.dtype)

    def copy(self) -> "Raw":
        return self._replace(data=self.data.copy())

    def row(self, index: int) -> "Raw":
        """One index of the first axis, which is kept."""
        return Raw(self.dtype, (1, *self.shape[1:]), self.data.reshape(self.shape[0], -1)[index])


def dtype_name(dtype: Any) -> str:
    """The lab's name for a dtype of PyTorch, NumPy or JAX, or for any name of one."""
    if isinstance(dtype, str) or type(dtype).__module__ == "torch":
        return _native.dtype_name(str(dtype).removesuffix("_x2"))
    if dtype is None:
        raise TypeError("None is no dtype")
    return _native.dtype_name(np.dtype(dtype).name)


def long_name(dtype: str) -> str:
    """What the libraries call one of the lab's dtypes."""
    if dtype.startswith("f8"):
        return f"float8_{dtype[2:]}"
    return _LONG_NAMES.get(dtype) or _KINDS[dtype[0]] + dtype[1:]


def is_floating(dtype: str) -> bool:
    return _native.common_float([dtype]) is not None
