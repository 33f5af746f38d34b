"""What a rule is, and what it may ask about its call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np
import torch

from ... import ties
from ...dtypes import lab_name
from ...naming import leaves
from ...traced import UnsupportedError
from ...value import Shape, Value, refusal
from ..lines import refusal_of
from ..memory import frozen, is_certain

Rule: TypeAlias = Callable[..., Value | Sequence[Value | None]]
"""Takes the call and then the op's arguments in the order of its schema, with values in place of tensors.

Its results need only have the right elements, or broadcast to them. They are rounded and reshaped afterwards.
"""

RULES: dict[str, Rule] = {}
COMPLEX_RULES: dict[str, Rule] = {}
AnyRule = TypeVar("AnyRule", bound=Rule)


def rule(names: str, table: dict[str, Rule] = RULES) -> Callable[[AnyRule], AnyRule]:
    """For every overload of these ops, also in place and with `out`."""

    def register(function: AnyRule) -> AnyRule:
        table.update(dict.fromkeys(names.split(), function))
        return function

    return register


@dataclass(frozen=True)
class Call:
    op: Any
    arguments: dict[str, Any]
    """As PyTorch gave them."""
    results: list[torch.Tensor]
    values: dict[int, Value]
    """By the `id` of each tensor among the arguments."""

    @property
    def name(self) -> str:
        name: str = self.op.overloadpacket.__name__
        return name.removesuffix("_")

    @property
    def shape(self) -> Shape:
        return tuple(self.results[0].shape)

    @property
    def dtype(self) -> str:
        return lab_name(self.results[0].dtype)

    def tensor(self, value: Value) -> torch.Tensor:
        tensors = (leaf for leaf in leaves(self.arguments) if torch.is_tensor(leaf))
        found: torch.Tensor = next(tensor for tensor in tensors if self.values[id(tensor)] is value)
        return found

    def floats(self, value: Value | float) -> np.ndarray:
        """What the reference has computed for an argument."""
        return self.tensor(value).detach().cpu().double().numpy() if isinstance(value, Value) else np.array(value)

    def known(self, value: Value) -> np.ndarray:
        """The same for an index or a mask, on which every sound kernel must agree."""
        if not is_certain(value, self.tensor(value)):
            raise UnsupportedError(f"its index is in doubt ({value.doubt})")
        known: np.ndarray = self.tensor(value).detach().cpu().numpy()
        return known

    def doubt(self) -> str:
        return refusal_of(str(self.op), ties.REASON)

    def chosen(self, place: int, *, is_close: bool, among: Value) -> Value:
        """A result that holds indices."""
        if among.doubt or is_close:
            return refusal(among.doubt or self.doubt(), self.results[place].shape)
        return frozen(self.results[place])


def is_rounded(*values: Value | float) -> bool:
    """Whether a sound kernel may have other numbers than the reference for any of them."""
    return any(isinstance(value, Value) and value.varies and value.unit > 0 for value in values)


def axes_of(value: Value, dim: int | Sequence[int] | None) -> list[int]:
    """No axis stands for all of them."""
    axes = [dim] if isinstance(dim, int) else list(dim or range(value.rank))
    return [axis % value.rank for axis in axes] if value.rank else []


def axis_of(value: Value, dim: int) -> int:
    return dim % max(value.rank, 1)
