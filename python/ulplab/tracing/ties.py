"""Whether a choice among rounded numbers is so close that a sound kernel might make another.

A trace keeps the indices that the reference found. It refuses to use one that came from such a choice.
"""

from collections.abc import Sequence

import numpy as np

REASON = (
    "it chooses among computed values that are within rounding of each other, so a sound kernel may choose otherwise;"
    " pass the indices or the mask to the reference as an input"
)
# How many roundings of its typical size a computed value is taken to be off.
_ROUNDINGS = 8


def _margin(values: np.ndarray, unit: float) -> np.ndarray:
    sizes = np.abs(np.where(np.isfinite(values), values, 0))
    margin: np.ndarray = _ROUNDINGS * unit * np.maximum(sizes, np.median(sizes) if sizes.size else 0)
    return margin


def are_close(first: np.ndarray, second: np.ndarray, unit: float) -> bool:
    """Two zeros are not, since they come of a mask or a relu far more often than of a rounding."""
    with np.errstate(invalid="ignore"):
        return bool(((np.abs(first - second) <= _margin(first, unit)) & ((first != 0) | (second != 0))).any())


def has_close_ranks(values: np.ndarray, count: int, unit: float) -> bool:
    """Among the `count` largest along the last axis, and the next."""
    top = -np.sort(-np.atleast_1d(values), axis=-1)[..., : count + 1]
    return are_close(top[..., :-1], top[..., 1:], unit)


def in_windows(values: np.ndarray, tables: Sequence[np.ndarray]) -> np.ndarray:
    """Each window of a pooling along a new last axis, padded with −inf. The tables are for the last axes."""
    first = values.ndim - len(tables)
    values = np.pad(values, [(0, 0)] * first + [(0, 1)] * len(tables), constant_values=-np.inf)
    for axis, places in reversed(list(enumerate(tables, first))):
        values = values.take(np.where((places >= 0) & (places < values.shape[axis]), places, -1), axis)
    values = np.moveaxis(values, range(first + 1, values.ndim, 2), range(-len(tables), 0))
    return values.reshape(*values.shape[: -len(tables)], -1)


def is_near_a_step(function: str, values: np.ndarray, unit: float) -> bool:
    """Of `round`, `floor`, `ceil` or `trunc`."""
    steps = np.floor(values) + 0.5 if function == "round" else np.round(values)
    return are_close(values, np.where((steps == 0) & (function == "trunc"), 1, steps), unit)
