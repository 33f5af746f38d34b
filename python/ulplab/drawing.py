"""Plans the inputs of an audit."""

import operator
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _native
from .arrays import Library, Raw, library_of, to_raw
from .inputs import Inputs
from .references import Claim, Function, Written
from .terms import Terms

# A function is first traced on tensors with axes of this size, to learn which inputs suit it.
_FIRST_SIZE = 8
# Two tiles of 128, and a tail.
_SQUARE_SIZE = 259
# The inputs that are taken to be one row.
_ROWS = ("w", "weight", "gamma", "b", "bias", "beta")
_MOST_ELEMENTS = 2**28


@dataclass(frozen=True)
class Draws:
    """Tensors that are judged one call at a time."""

    plan: _native.Plan
    example: Inputs
    places: Sequence[int]
    """The inputs that each draw replaces."""
    library: Library

    def inputs(self, index: int) -> tuple[str, Inputs]:
        name, operands = self.plan.draw(index)
        pairs = zip(self.places, map(Raw._make, operands), strict=True)
        return name, self.example.replaced({at: self._like(self.example.values[at], raw) for at, raw in pairs})

    def _like(self, model: Any, raw: Raw) -> Any:
        return (library_of(model) if model.ndim else self.library).like(model, raw)


def default_library(dtype: Any) -> str:
    """The one that the dtype is of. A mere name goes to the first library that the program has imported."""
    if isinstance(dtype, str):
        return next(name for name in ("torch", "jax", "numpy") if sys.modules.get(name))
    home = type(dtype).__module__.partition(".")[0]
    return home if home in ("torch", "jax") else "numpy"


def checked_shapes(shapes: Any) -> list[list[int]]:
    """One shape, or several."""
    if not isinstance(shapes, list | tuple):
        raise TypeError(f"shapes is a shape or a list of them, not {type(shapes).__name__}")
    several = shapes if all(isinstance(shape, list | tuple) for shape in shapes) else [shapes]
    checked = [[operator.index(size) for size in shape] for shape in several]
    for shape in checked:
        if min(shape, default=1) < 1 or np.prod(shape, dtype=object) > _MOST_ELEMENTS:
            raise ValueError(f"a drawn tensor has from 1 to 2^28 elements, so it cannot have shape {shape}")
    return checked


def ones(library: Library, dtype: str, shape: Sequence[int]) -> Any:
    return library.cast(library.array(to_raw(np.ones(shape, np.float32))), dtype)


def one_for_each(dtypes: Sequence[str], names: Sequence[str]) -> list[str]:
    if len(dtypes) not in (1, len(names)):
        raise ValueError(f"give one dtype, or one for each of {', '.join(names)}, not {len(dtypes)}")
    return list(dtypes) * (len(names) // len(dtypes))


def product_shapes(example: Inputs, claim: Claim) -> list[list[int]]:
    """For a product of matrices, square ones, which fit however it transposes them. None for another function."""
    if not claim.has_product or list(example.names[:3]) in (["q", "k", "v"], ["query", "key", "value"]):
        return []
    return [[_SQUARE_SIZE] * (1 if place > 1 and name in _ROWS else 2) for place, name in enumerate(example.names)]


def guessed_example(
    function: Function, library: Library, dtypes: Sequence[str], shapes: Sequence[Sequence[int]]
) -> tuple[Inputs, list[Claim]]:
    """Inputs for the parameters that have no default. One without a shape is like the first, or like a row of it."""
    needed = [each for each in function.parameters if each.default is each.empty and each.name not in function.keywords]
    count = max(len(dtypes), len(shapes)) if max(len(dtypes), len(shapes)) > 1 else max(len(needed), 1)
    names = [*function.names, *["…"] * count][:count]
    dtypes = one_for_each(dtypes, names)
    if len(shapes) not in (0, 1, count):
        raise ValueError(f"give one shape, or one for each of the {count} inputs, not {len(shapes)}")
    first = shapes[0] if shapes else [_FIRST_SIZE, _FIRST_SIZE]
    likely = [first, *(first[-1:] if shapes and name in _ROWS and names[0] != "a" else first for name in names[1:])]
    guesses = [shapes] if len(shapes) == count else [likely, [first, *[first[-1:]] * (count - 1)]]

    def attempt(guess: Sequence[Sequence[int]]) -> tuple[Inputs, list[Claim]]:
        example = Inputs.of([ones(library, *pair) for pair in zip(dtypes, guess, strict=True)], function.names)
        return example, function.claims(example)

    try:
        return attempt(guesses[0])
    except Exception as error:
        # It is the user's function, which may refuse these shapes in any way.
        if len(guesses) == 1:
            raise
        error.add_note(f"ulplab tried inputs of shapes {guesses[0]} and {guesses[1]}; pass shapes, or example inputs")
        try:
            return attempt(guesses[1])
        except Exception:
            raise error from None


def draws_like(example: Inputs, claim: Claim, terms: Terms, keeps_shapes: bool, result: str) -> Draws:
    """New values for the floating inputs that have an axis. Indices, masks and scalars stay as they are."""
    places = [place for place, array in example.floats.items() if array.ndim]
    names = dict(zip(claim.places, claim.reference.operands, strict=True))
    drawn = [(names.get(place, example.names[place]), to_raw(example.values[place])) for place in places]
    plan = _native.plan_like(claim.reference, terms, claim.operands, drawn, keeps_shapes, result)
    return Draws(plan, example, places, example.library)


def draws_for(
    written: Written,
    library: Library,
    dtypes: Sequence[str],
    shapes: Sequence[Sequence[int]],
    terms: Terms,
    result: str,
) -> Draws | None:
    """None if the reference is better swept, as an elementwise function is."""
    if len(written.references) != 1:
        raise ValueError("for a reference of several results, pass example inputs")
    plan = _native.plan(written.references[0], terms, dtypes, result, shapes)
    example = Inputs.of([np.zeros(()) for _ in written.names], written.names)
    return None if plan is None else Draws(plan, example, range(len(written.names)), library)
