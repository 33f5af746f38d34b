"""What a rule is, and what it may ask about its equation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np

from ...dtypes import lab_name
from ...value import Shape, Value
from ..variable import Variable


@dataclass(frozen=True)
class Equation:
    primitive: Any
    parameters: Mapping[str, Any]
    inputs: Sequence[Variable]
    results: Sequence[Variable]

    def __getitem__(self, name: str) -> Any:
        return self.parameters[name]

    @property
    def name(self) -> str:
        return str(self.primitive.name)

    @property
    def shape(self) -> Shape:
        return self.results[0].value.shape

    @property
    def dtype(self) -> str:
        return lab_name(self.results[0].dtype)

    def known(self, place: int) -> np.ndarray:
        return np.asarray(self.inputs[place].known())


Rule: TypeAlias = Callable[..., Value | Sequence[Value]]
"""Takes the equation and its inputs. Its results are rounded, and then reshaped or broadcast."""

RULES: dict[str, Rule] = {}
AnyRule = TypeVar("AnyRule", bound=Rule)


def rule(names: str) -> Callable[[AnyRule], AnyRule]:
    def register(function: AnyRule) -> AnyRule:
        RULES.update(dict.fromkeys(names.split(), function))
        return function

    return register
