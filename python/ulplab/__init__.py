"""Tells a rounding error from a bug. In a test, `assert_accurate(got, reference, inputs)` replaces `assert_close`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# pytest imports the package for every run, so each name is loaded only when it is first used.
_HOMES = {
    "Finding": "judgement",
    "Judgement": "judgement",
    "Quantized": "quantization",
    "Tolerances": "values",
    "TraceError": "tracing",
    "__version__": "_native",
    "assert_accurate": "judging",
    "assert_quantized": "quantization",
    "audit": "auditing",
    "dequantize": "quantization",
    "exact": "values",
    "judge": "judging",
    "judge_quantized": "quantization",
    "quantize": "quantization",
    "tolerances": "values",
}

__all__ = [
    "Finding",
    "Judgement",
    "Quantized",
    "Tolerances",
    "TraceError",
    "assert_accurate",
    "assert_quantized",
    "audit",
    "dequantize",
    "exact",
    "judge",
    "judge_quantized",
    "kernels",
    "quantize",
    "tolerances",
]

if TYPE_CHECKING:
    from . import kernels
    from ._native import __version__ as __version__
    from .auditing import audit
    from .judgement import Finding, Judgement
    from .judging import assert_accurate, judge
    from .quantization import Quantized, assert_quantized, dequantize, judge_quantized, quantize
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
