"""The inputs of one call, as a flat list, and the way to call a function on them."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from .arrays import Library, dtype_name, is_array, is_floating, library_of
from .trees import holds_arrays, leaves, rebuilt


def parameters_of(function: Any) -> list[inspect.Parameter]:
    """Those that have names. A function that is written in C may show none."""
    try:
        found = inspect.signature(getattr(function, "forward", function)).parameters.values()
    except (TypeError, ValueError):
        return []
    return [parameter for parameter in found if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)]


@dataclass(frozen=True)
class Inputs:
    values: Sequence[Any]
    """Arrays and constants."""
    names: Sequence[str]
    is_named: bool
    """Whether the user gave a dict."""
    _arguments: dict[str, Any]

    @classmethod
    def of(cls, inputs: Any, names: Sequence[str]) -> "Inputs":
        """Inputs that have no names of their own take these."""
        if isinstance(inputs, Mapping):
            if not all(isinstance(name, str) for name in inputs):
                raise TypeError("the keys of inputs are names")
            arguments = dict(inputs)
        elif isinstance(inputs, list | tuple) or is_array(inputs):
            given = [inputs] if is_array(inputs) else inputs
            spare = ["x"] if len(given) == 1 else [f"x{place}" for place in range(len(given) + len(names))]
            arguments = dict(zip([*names, *(name for name in spare if name not in names)], given, strict=False))
        else:
            raise TypeError(f"inputs are a tuple, a dict or one array, not {type(inputs).__name__}")
        if not holds_arrays(arguments):
            raise TypeError("no input is an array of PyTorch, NumPy or JAX")
        flat = [leaf for name, argument in arguments.items() for leaf in leaves(argument, name)]
        return cls([value for _, value in flat], [name for name, _ in flat], isinstance(inputs, Mapping), arguments)

    @property
    def arrays(self) -> dict[int, Any]:
        return {place: value for place, value in enumerate(self.values) if is_array(value)}

    @property
    def floats(self) -> dict[int, Any]:
        return {place: array for place, array in self.arrays.items() if is_floating(dtype_name(array.dtype))}

    @property
    def library(self) -> Library:
        """That of the first array with an axis. A scalar often lies on the CPU, or is NumPy's."""
        return library_of(max(self.arrays.values(), key=lambda array: array.ndim > 0))

    def replaced(self, changes: Mapping[int, Any]) -> "Inputs":
        return replace(self, values=[changes.get(place, value) for place, value in enumerate(self.values)])

    def copied(self) -> "Inputs":
        return self.replaced({place: library_of(array).copy(array) for place, array in self.arrays.items()})

    def flat(self, function: Callable[..., Any], keywords: Mapping[str, Any]) -> Callable[..., Any]:
        """The function, made to take the values. A dict goes by name if it has those parameters, and else in order."""
        known = parameters_of(function) if self.is_named else []
        is_by_name = {each.name for each in known if each.kind != each.POSITIONAL_ONLY} >= self._arguments.keys()
        if not (is_by_name or keywords or any(map(holds_arrays, self._arguments.values()))):
            return function

        def call(*values: Any) -> Any:
            arguments = rebuilt(self._arguments, iter(values))
            return function(**arguments, **keywords) if is_by_name else function(*arguments.values(), **keywords)

        return call

    def differentiated(self, backward: bool | Collection[str | int]) -> list[int]:
        """The places of the inputs whose gradients are wanted."""
        floats = self.floats
        if isinstance(backward, bool):
            marked = [place for place, array in floats.items() if library_of(array).requires_gradient(array)]
            if backward and not floats:
                raise TypeError("no input is a floating array, so there is no gradient")
            return (marked or list(floats)) if backward else []
        if not isinstance(backward, Collection):
            raise TypeError(f"backward is True, False or a list of names or positions, not {backward!r}")
        places = {key: place for place in floats for key in (place, self.names[place])}
        wanted = [backward] if isinstance(backward, str) else backward
        for key in wanted:
            if key not in places:
                known = ", ".join(self.names[place] for place in floats)
                raise ValueError(f"backward names {key!r}, but the floating inputs are {known}")
        return sorted({places[key] for key in wanted})
