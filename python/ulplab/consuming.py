"""Judges a kernel some of whose inputs are block-scaled."""

from collections.abc import Mapping
from typing import Any

from . import _native
from .arrays import library_of, to_raw
from .inputs import Inputs
from .judgement import Judgement, reported
from .kernel import Kernel
from .quantization import Quantized, stored_of
from .references import Contract
from .terms import Terms
from .trees import results_in


def _arguments(inputs: Any) -> list[Any]:
    if isinstance(inputs, Mapping):
        return list(inputs.values())
    return list(inputs) if isinstance(inputs, list | tuple) and not isinstance(inputs, Quantized) else [inputs]


def has_quantized(inputs: Any) -> bool:
    return any(isinstance(argument, Quantized) for argument in _arguments(inputs))


def _copy(quantized: Quantized) -> Quantized:
    elements, scales = (library_of(part).copy(part) for part in quantized)
    known = {"tensor_scale": quantized.tensor_scale, "shape": quantized.shape, "original": quantized.original}
    return Quantized(elements, scales, quantized.format, **known, **quantized.parameters)


def judge_consumer(got: Any, contract: Contract, inputs: Any, terms: Terms) -> Judgement:
    """The reference is traced on values in f32, and evaluated on the exact ones."""
    arguments = _arguments(inputs)
    values = [each.dequantize() if isinstance(each, Quantized) else each for each in arguments]
    given = Inputs.of(dict(zip(inputs, values, strict=True)) if isinstance(inputs, Mapping) else values, contract.names)
    sources = {id(value): each for value, each in zip(values, arguments, strict=True) if isinstance(each, Quantized)}
    scaled = {place: sources[id(value)] for place, value in enumerate(given.values) if id(value) in sources}
    claims = contract.claims(given)
    if callable(got):
        results = Kernel(got).results(given.replaced({place: _copy(each) for place, each in scaled.items()}))
    else:
        results = [to_raw(result) for result in results_in(got)]
    if len(results) != len(claims):
        raise ValueError(f"there are {len(results)} result(s), and the reference gives {len(claims)}")
    parts = []
    for claim, result in zip(claims, results, strict=True):
        pairs = zip(claim.places, claim.operands, strict=True)
        operands = [stored_of(scaled[place]) if place is not None and place in scaled else raw for place, raw in pairs]
        parts.append(_native.judge_consumer(claim.reference, terms, claim.label, operands, result))
    return reported(parts)
