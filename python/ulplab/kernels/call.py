"""One call of one of our kernels, on any library's arrays."""

from dataclasses import dataclass
from typing import Any

from .. import _native
from ..arrays import Raw, dtype_name, is_array, library_of, to_raw


@dataclass(frozen=True)
class Call:
    mode: str
    overflow: str

    def __call__(self, name: str, *operands: Any) -> Any:
        arrays = [operand for operand in operands if is_array(operand)]
        if not arrays:
            raise TypeError(f"{name} needs an array of PyTorch, NumPy or JAX, not {type(operands[0]).__name__}")
        library = library_of(max(arrays, key=lambda array: array.ndim > 0))
        raws = [to_raw(operand) for operand in operands]
        if name == "matrix_exp":
            result = _native.matrix_exp(raws[0], None, self.mode, self.overflow)
        elif name == "matrix_exp_backward":
            result = _native.matrix_exp(raws[1], raws[0], self.mode, self.overflow)
        else:
            marked = [(raw, not is_array(operand)) for raw, operand in zip(raws, operands, strict=True)]
            result = _native.apply(name, marked, self.mode, self.overflow, dtype_name(library.default_float))
        return library.array(Raw(*result))
