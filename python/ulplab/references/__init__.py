"""The two ways to write a reference."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from .contract import Claim, Contract
from .function import Function
from .written import Written

__all__ = ["Claim", "Contract", "Function", "Reference", "Written", "contract_of"]

Reference: TypeAlias = str | Sequence[str] | Callable[..., Any]
"""A name, a formula, one of those for each result, or a function of PyTorch or JAX."""


def contract_of(reference: Reference, parameters: Mapping[str, Any]) -> Function | Written:
    if parameters.keys() & {"rtol", "atol"}:
        raise TypeError("there are no tolerances to give; to allow narrow steps, pass steps=DTYPE")
    if callable(reference):
        return Function(reference, parameters)
    texts: Sequence[Any] = reference if isinstance(reference, list | tuple) else [reference]
    if not texts or not all(isinstance(text, str) for text in texts):
        raise TypeError(
            f"the reference is a name, a formula or a function, not {type(reference).__name__}; the lab computes the"
            " expected values itself"
        )
    return Written(texts, parameters)
