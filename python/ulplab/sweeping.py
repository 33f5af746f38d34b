"""Audits an elementwise or a matrix function, on which the lab chooses its inputs as it goes."""

from collections.abc import Iterator, Sequence
from typing import Any

from . import _native
from .arrays import Library, Raw, dtype_name
from .examining import Examination
from .inputs import Inputs


def sweep(
    examination: Examination, reference: _native.Reference, example: Inputs, places: Sequence[int], result: str
) -> Iterator[_native.Part]:
    """The result's part, and then each gradient's. `places` has the input of each of the reference's operands."""
    kernel, terms, library = examination.kernel, examination.terms, example.library
    dtypes = [dtype_name(example.values[place].dtype) for place in places]

    def inputs_of(operands: Sequence[Any]) -> Inputs:
        return example.replaced({at: _array(library, operand) for at, operand in zip(places, operands, strict=True)})

    def forward(operands: list[Any]) -> Raw:
        results = kernel.results(inputs_of(operands))
        if len(results) != 1:
            raise ValueError(f"there are {len(results)} results, and the reference gives 1")
        return results[0]

    yield _native.sweep(reference, terms, "", dtypes, result, forward)
    for place in example.differentiated(examination.backward):

        def backward(operands: list[Any], place: int = place) -> Raw:
            return kernel.gradients(inputs_of(operands[1:]), [place], [_array(library, operands[0])])[0]

        number = places.index(place)
        gradient = reference.gradient(reference.operands[number], [[1]] * len(places))
        label = f"gradient of {example.names[place]}"
        yield _native.sweep(gradient, terms, label, [result, *dtypes], dtypes[number], backward)


def _array(library: Library, operand: Any) -> Any:
    return library.array(Raw(*operand))
