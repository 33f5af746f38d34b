"""What a trace gives, and the error when there is none."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Traced:
    """One result of a function, as a formula of named arrays. It holds for the inputs that it was traced on."""

    text: str
    """A formula in the lab's own language."""
    operands: dict[str, Any]
    """The arrays that it names: the inputs that it uses, and then weights, constants and indices."""
    inputs: dict[str, int]
    """For each operand that is an input, its position among them."""
    shape: tuple[int, ...]
    dtype: str
    """The lab's name for the dtype that the function returns."""


class TraceError(ValueError):
    """The function does something that no formula can say. The message names the op and its line."""


class UnsupportedError(Exception):
    """Raised by the rule for one op, with the reason. It becomes a TraceError if a result depends on that op."""


def cannot_trace(op: str, line: str, reason: str) -> str:
    return f"cannot trace {op} at {line}: {reason}"
