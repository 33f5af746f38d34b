"""What the package needs of an array library."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from .raw import Raw


class Library(ABC):
    """One library, and the device on which it makes arrays."""

    packs_pairs = False
    """Whether its dtype for e2m1 has two elements in a byte."""

    def __init__(self, device: Any = None) -> None:
        self.device = device

    @property
    @abstractmethod
    def default_float(self) -> Any:
        """The dtype that its exp gives for large integers."""

    @abstractmethod
    def raw(self, array: Any) -> Raw:
        """With no copy, if the array is contiguous and on the CPU."""

    @abstractmethod
    def array(self, raw: Raw) -> Any:
        """It may share the memory of `raw`."""

    @abstractmethod
    def cast(self, array: Any, dtype: str) -> Any: ...

    @abstractmethod
    def copy(self, array: Any) -> Any:
        """One that a kernel may overwrite. It has the same strides, so it meets the same bugs."""

    @abstractmethod
    def refilled(self, array: Any, raw: Raw) -> Any:
        """A copy with other values."""

    @abstractmethod
    def gradients(
        self, function: Callable[..., list[Any]], inputs: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Any]:
        """One for each input. There is a cotangent for each result, or None to leave that result out."""

    def like(self, model: Any, raw: Raw) -> Any:
        """An array with the model's strides, unless the model has another shape or repeats its elements."""
        strides = model.stride() if hasattr(model, "stride") else getattr(model, "strides", ())
        fits = tuple(model.shape) == tuple(raw.shape) and len(raw.shape) > 0 and 0 not in strides
        return self.refilled(model, raw) if fits else self.array(raw)

    def requires_gradient(self, array: Any) -> bool:
        return False

    def packed_raw(self, array: Any) -> Raw:
        """Like `raw`, but pairs of e2m1 stay bytes."""
        return self.raw(array)

    def as_pairs(self, packed: Any) -> Any:
        """Bytes as its dtype for pairs of e2m1."""
        return packed
