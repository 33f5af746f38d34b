"""Block formats: the exact rule, and the judging of quantisers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from . import _native
from .arrays import Library, Raw, dtype_name, is_array, library_of, to_raw
from .judgement import Judgement, asserted, reported
from .references.written import settings_of
from .terms import Requirement, Terms


@dataclass(frozen=True)
class Stored:
    """A block-scaled tensor as the extension module takes it."""

    format: str
    settings: Sequence[str]
    elements: Raw
    scales: Raw
    tensor_scale: Raw | None
    shape: Sequence[int] | None
    original: Raw | None


class Quantized(tuple[Any, Any]):
    """The pair `(elements, scales)`, which also knows its format. It can be an input of `judge`.

    Args:
        tensor_scale: For NVFP4, a number or an array of one.
        shape: The tensor's, where the elements are flat or padded.
        original: The tensor that was quantised, for the signal-to-noise ratios.
        parameters: Those of the format, such as `axis` and `scale_layout`.
    """

    format: str
    tensor_scale: Any
    shape: Sequence[int] | None
    original: Any
    parameters: dict[str, Any]

    def __new__(
        cls,
        elements: Any,
        scales: Any,
        format: str,
        *,
        tensor_scale: Any = None,
        shape: Sequence[int] | None = None,
        original: Any = None,
        **parameters: Any,
    ) -> Self:
        if shape is not None and min(shape, default=0) < 0:
            raise ValueError(f"a shape has no negative sizes, and this one is {shape}")
        self = super().__new__(cls, (elements, scales))
        self.format, self.tensor_scale, self.parameters = format, tensor_scale, parameters
        self.shape, self.original = shape, original
        return self

    def __getnewargs__(self) -> tuple[Any, Any, str]:
        return self.elements, self.scales, self.format

    @property
    def elements(self) -> Any:
        return self[0]

    @property
    def scales(self) -> Any:
        return self[1]

    @property
    def signal_to_noise(self) -> float | None:
        """What the quantisation costs, in dB. None if the original is not known."""
        return _native.signal_to_noise(stored_of(self))

    def dequantize(self, dtype: Any = "f32") -> Any:
        """Each element times its scales, rounded once to `dtype`."""
        return library_of(self.elements).array(Raw(*_native.dequantize(stored_of(self), dtype_name(dtype))))


def _raw_part(array: Any) -> Raw:
    """Pairs stay packed, since only the format says along which axis they lie."""
    return library_of(array).packed_raw(array) if is_array(array) else to_raw(array)


def _with_tensor_scale(tensor_scale: Any, parameters: Mapping[str, Any]) -> tuple[Raw | None, list[str]]:
    """A word is a parameter. A number is one of the quantiser's results, and is judged with them."""
    if tensor_scale is None or isinstance(tensor_scale, str):
        return None, settings_of({**parameters, "tensor_scale": tensor_scale})
    return to_raw(tensor_scale if is_array(tensor_scale) else float(tensor_scale)), settings_of(parameters)


def _as_parameter(tensor_scale: Any) -> Any:
    return tensor_scale.item() if is_array(tensor_scale) else tensor_scale


def stored_of(quantized: Quantized) -> Stored:
    tensor_scale, settings = _with_tensor_scale(quantized.tensor_scale, quantized.parameters)
    elements, scales = map(_raw_part, quantized)
    original = None if quantized.original is None else to_raw(quantized.original)
    return Stored(quantized.format, settings, elements, scales, tensor_scale, quantized.shape, original)


def quantize(
    x: Any, format: str, *, scale_rule: str | None = None, tensor_scale: Any = None, **parameters: Any
) -> Quantized:
    """Gives `(elements, scales)` by the exact rule, as arrays of the library of `x`.

    PyTorch gets e2m1 in pairs, as `float4_e2m1fn_x2`. It and JAX get six-bit elements as their codes in `uint8`. NumPy
    gets the dtypes of ml_dtypes. NVFP4's tensor scale is the result's attribute `tensor_scale`.

    Args:
        format: Such as `"mxfp4"`, `"nvfp4"` or `"fp8_e4m3"`.
        scale_rule: `"floor"`, `"ceil"`, `"rceil"`, `"even"` or `"nearest"`. By default it is the format's usual one.
        tensor_scale: For NVFP4, a number or `"amax"`. By default it is 1.
        parameters: `axis`, `block`, `scale_layout` and `min_scale`.
    """
    library, parameters = library_of(x), {**parameters, "scale_rule": scale_rule}
    settings = settings_of({**parameters, "tensor_scale": _as_parameter(tensor_scale)})
    parts, is_packed = _native.quantize(to_raw(x), format, settings, library.packs_pairs)
    elements, scales, *rest = (library.array(Raw(*part)) for part in parts)
    elements = library.as_pairs(elements) if is_packed else elements
    return Quantized(elements, scales, format, tensor_scale=rest[0] if rest else None, original=x, **parameters)


def dequantize(
    elements: Any,
    scales: Any,
    format: str,
    *,
    dtype: Any = "f32",
    tensor_scale: Any = None,
    shape: Sequence[int] | None = None,
    **parameters: Any,
) -> Any:
    """Each element times its scales, rounded once to `dtype`. The other arguments are those of `Quantized`."""
    return Quantized(elements, scales, format, tensor_scale=tensor_scale, shape=shape, **parameters).dequantize(dtype)


def _results(output: Any) -> list[Raw]:
    """Of what a quantiser returns: the dequantised values, a tuple, or a dict."""
    if isinstance(output, Quantized):
        output = (*output, output.tensor_scale)
    elif isinstance(output, Mapping):
        if not output.keys() >= {"elements", "scales"}:
            raise ValueError(f"a quantiser's dict has the keys elements and scales, not {', '.join(map(str, output))}")
        output = (output["elements"], output["scales"], output.get("tensor_scale"))
    parts = output if isinstance(output, list | tuple) else [output]
    return [_raw_part(part) for part in parts if part is not None]


def _reference(format: str, parameters: Mapping[str, Any]) -> _native.Reference:
    settings = settings_of({**parameters, "tensor_scale": _as_parameter(parameters.get("tensor_scale"))})
    _native.check_format(format, settings)
    return _native.Reference(format, settings, None)


def judge_output(output: Any, x: Any, format: str, terms: Terms, parameters: Mapping[str, Any]) -> Judgement:
    return reported([_native.judge_quantizer(_reference(format, parameters), terms, to_raw(x), _results(output))])


def audit_quantizer(
    kernel: Callable[..., Any],
    format: str,
    library: Library,
    dtypes: Sequence[str],
    shapes: Sequence[Sequence[int]],
    terms: Terms,
    parameters: Mapping[str, Any],
    example: Any = None,
) -> Judgement:
    def call(operands: list[Any]) -> list[Raw]:
        raw = Raw(*operands[0])
        return _results(kernel(library.array(raw) if example is None else library.like(example, raw)))

    return reported([_native.audit_quantizer(_reference(format, parameters), terms, dtypes, shapes, call)])


def judge_quantized(
    elements: Any,
    scales: Any,
    x: Any,
    format: str,
    *,
    scale_rule: str | None = None,
    tensor_scale: Any = None,
    steps: Any = None,
    require: Requirement = "rounding",
    **parameters: Any,
) -> Judgement:
    """Holds each scale to a rule, and each element to the scale of its block.

    Args:
        elements: In the format's dtype, as bytes, packed or not, or as values in a wider float.
        scales: The same. With None, `elements` are the dequantised values.
        x: The tensor that was quantised.
        scale_rule: Without one, the scales must follow some rule, and `Judgement.scale_rule` says which.
        tensor_scale: For NVFP4, a number, an array of one, or `"amax"`.
        steps: A dtype to which the quantiser's steps may round.
        parameters: `axis`, `block`, `scale_layout` and `min_scale`.
    """
    terms, parameters = Terms.of(steps, require), {**parameters, "scale_rule": scale_rule}
    if scales is None or tensor_scale is None or isinstance(tensor_scale, str):
        return judge_output((elements, scales), x, format, terms, {**parameters, "tensor_scale": tensor_scale})
    tensor_scale = tensor_scale if is_array(tensor_scale) else float(tensor_scale)
    return judge_output((elements, scales, tensor_scale), x, format, terms, parameters)


def assert_quantized(
    elements: Any,
    scales: Any,
    x: Any,
    format: str,
    *,
    scale_rule: str | None = None,
    tensor_scale: Any = None,
    steps: Any = None,
    require: Requirement = "rounding",
    **parameters: Any,
) -> Judgement:
    """Like `judge_quantized`, but a judgement that does not pass raises an AssertionError."""
    __tracebackhide__ = True
    parameters |= {"scale_rule": scale_rule, "tensor_scale": tensor_scale}
    return asserted(judge_quantized(elements, scales, x, format, steps=steps, require=require, **parameters))
