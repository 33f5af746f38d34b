"""Names for operands and steps. Whatever a user calls an array, its name stays one word of the formula."""

import inspect
import keyword
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

# The language's constants, and the prefixes that it passes over.
_RESERVED = {"e", "pi", "inf", "nan", "true", "false", *keyword.kwlist}
_RESERVED |= {"torch", "nn", "functional", "special", "F", "np", "numpy", "jax", "jnp", "math", "tl"}
_LONGEST = 48


def input_names(function: Callable[..., Any], count: int, names: Sequence[str] | None) -> list[str]:
    if names is not None:
        if len(names) != count:
            raise ValueError(f"{len(names)} names were given for {count} inputs")
        return list(map(str, names))
    try:
        parameters = list(inspect.signature(getattr(function, "forward", function)).parameters.values())
    except (TypeError, ValueError):
        parameters = []
    own = [parameter.name for parameter in parameters if parameter.kind < parameter.VAR_POSITIONAL]
    return own[:count] + ["x" if count == 1 else f"x{place}" for place in range(len(own), count)]


def leaves(value: Any) -> Iterator[Any]:
    """What nested lists, tuples and mappings hold, in order."""
    if isinstance(value, list | tuple | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from leaves(item)
    else:
        yield value


class Names:
    """Hands out names that differ from one another."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._counts: dict[str, int] = {}

    def fresh(self, wish: str) -> str:
        stem = re.sub(r"[^A-Za-z0-9_]", "_", wish[-_LONGEST:])
        if not stem[:1].isalpha():
            stem = "x" + stem
        name = stem = stem + "_" if stem in _RESERVED else stem
        while name in self._taken:
            self._counts[stem] = self._counts.get(stem, 1) + 1
            name = f"{stem}{self._counts[stem]}"
        self._taken.add(name)
        return name
