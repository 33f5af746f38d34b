"""Tells a rounding error from a bug. In a test, `assert_accurate(got, reference, inputs)` replaces `assert_close`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# pytest imports the package for every run, so each name is loaded only when it is first used.
_HOMES = {
    "Finding": "judgement",
    "Judgement": "judgement",
    "Tolerances": "values",
    "TraceError": "tracing",
    "__version__": "_native",
    "assert_accurate": "judging",
    "audit": "auditing",
    "exact": "values",
    "judge": "judging",
    "tolerances": "values",
}

__all__ = [
    "Finding",
    "Judgement",
    "Tolerances",
    "TraceError",
    "assert_accurate",
    "audit",
    "exact",
    "judge",
    "kernels",
    "tolerances",
]

if TYPE_CHECKING:
    from . import kernels
    from ._native import __version__ as __version__
    from .auditing import audit
    from .judgement import Finding, Judgement
    from .judging import assert_accurate, judge
    from .tracing import TraceError
    from .values import Tolerances, exact, tolerances
else:

    def __getattr__(name: str) -> Any:
        if name == "kernels":
            return import_module(".kernels", __name__)
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
