"""What a trace gives, and the error when there is none."""

import contextlib
import inspect
import os
import traceback
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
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


def users_line(framework: ModuleType, stack: Iterable[tuple[str, int]] | None = None) -> str:
    """The innermost line that is neither the framework's nor this package's. A stack begins with its innermost."""
    folders = (Path(framework.__file__ or "").parent, Path(__file__).parents[1])
    others = (*(f"{folder}{os.sep}" for folder in folders), contextlib.__file__)
    stack = stack or ((frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(inspect.currentframe()))
    return next((f"{file}:{line}" for file, line in stack if not file.startswith(others)), "an unknown line")
