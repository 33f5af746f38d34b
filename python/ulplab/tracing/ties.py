"""Whether a choice among rounded numbers is so close that a sound kernel might make another.

A trace keeps the indices that the reference found. It refuses to use one that came from such a choice.
"""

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
