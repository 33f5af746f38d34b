"""Finds how to call a kernel on one row of its batch."""

from collections.abc import Sequence

from .inputs import Inputs
from .references import Contract


def row_alone(inputs: Inputs, batched: Sequence[int], row: int) -> Inputs:
    return inputs.replaced({place: inputs.values[place][row : row + 1] for place in batched})


def batched_inputs(contract: Contract, inputs: Inputs, shapes: Sequence[Sequence[int]]) -> list[int]:
    """The inputs whose first axis is that of the first result, as far as shapes can tell. None, if that is no batch."""
    size = shapes[0][0] if shapes[0] else 0
    ranks = {place: array.ndim for place, array in inputs.arrays.items() if array.ndim and array.shape[0] == size}
    if size < 2 or not ranks:
        return []
    # A weight or the other side of a product may have that size by chance.
    of_top_rank = [place for place, rank in ranks.items() if rank == max(ranks.values())]
    for choice in dict.fromkeys(map(tuple, [of_top_rank, ranks, of_top_rank[:1]])):
        try:
            if list(contract.shapes(row_alone(inputs, choice, 0))[0]) == [1, *shapes[0][1:]]:
                return list(choice)
        except Exception:
            # It is the user's function, which may refuse these shapes in any way.
            continue
    return []
