"""Arithmetic, functions of single elements, casts and constants."""

import math
from collections.abc import Sequence

import numpy as np
from jax import lax

from ...dtypes import FLOATS, lab_name
from ...traced import UnsupportedError
from ...value import Value, apply, number, rounded, table, where
from ...views import resized
from .equation import Equation, rule

_SAME_NAME = """abs neg sign floor ceil exp exp2 expm1 log log1p sqrt rsqrt cbrt square
sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc lgamma digamma pow atan2"""
_FUNCTIONS = {name: name for name in _SAME_NAME.split()}
_FUNCTIONS |= {"add": "+", "add_any": "+", "sub": "-", "mul": "*", "max": "maximum", "min": "minimum"}
_FUNCTIONS |= {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
_FUNCTIONS |= {"logistic": "sigmoid", "is_finite": "isfinite"}


@rule(" ".join(_FUNCTIONS))
def _function(equation: Equation, *values: Value) -> Value:
    return apply(_FUNCTIONS[equation.name], *values)


@rule("not and or xor")
def _logic(equation: Equation, *values: Value) -> Value:
    if equation.dtype != "bool":
        return equation.results[0].frozen()
    return apply("!=" if equation.name == "xor" else equation.name, *values)


@rule("div")
def _divide(equation: Equation, x: Value, y: Value) -> Value:
    return x / y if equation.dtype in FLOATS else equation.results[0].frozen()


@rule("rem")
def _remainder(equation: Equation, x: Value, y: Value) -> Value:
    whole = apply("trunc", x / y)
    return where(apply("==", whole, 0), x, x - whole * y)


@rule("integer_pow")
def _integer_power(equation: Equation, x: Value) -> Value:
    """JAX squares and multiplies in the array's own dtype."""
    exponent, power = equation["y"], number(1)
    for place, bit in enumerate(reversed(f"{abs(exponent):b}")):
        x = rounded(x * x, equation.dtype) if place else x
        power = power if bit == "0" else x if power.op == "number" else rounded(power * x, equation.dtype)
    return 1 / power if exponent < 0 else power


@rule("round")
def _round(equation: Equation, x: Value) -> Value:
    if equation["rounding_method"] == lax.RoundingMethod.TO_NEAREST_EVEN:
        return apply("round", x)
    return where(
        apply("==", apply("abs", x - apply("trunc", x)), 0.5), apply("trunc", x) + apply("sign", x), apply("round", x)
    )


@rule("clamp")
def _clamp(equation: Equation, least: Value, x: Value, most: Value) -> Value:
    return apply("minimum", apply("maximum", x, least), most)


@rule("select_n")
def _select(equation: Equation, which: Value, first: Value, *others: Value) -> Value:
    for place, other in enumerate(others, 1):
        first = where(which if len(others) == 1 else apply("==", which, place), other, first)
    return first


@rule("convert_element_type")
def _cast(equation: Equation, x: Value) -> Value:
    source = lab_name(equation.inputs[0].dtype)
    if equation.dtype == "bool":
        return apply("!=", x, 0)
    return apply("trunc", x) if source in FLOATS and equation.dtype not in FLOATS else rounded(x, equation.dtype)


@rule("reduce_precision")
def _reduce_precision(equation: Equation, x: Value) -> Value:
    dtypes = {(8, 23): "f32", (8, 7): "bf16", (5, 10): "f16", (5, 2): "f8e5m2", (11, 52): "f64"}
    if (bits := (equation["exponent_bits"], equation["mantissa_bits"])) not in dtypes:
        raise UnsupportedError("formulas have no dtype with these bits")
    return rounded(x, dtypes[bits])


@rule("stop_gradient copy device_put name sharding_constraint optimization_barrier squeeze")
def _same(equation: Equation, *values: Value) -> Sequence[Value]:
    return values


@rule("iota")
def _iota(equation: Equation) -> Value:
    axis, shape = equation["dimension"], equation.shape
    places = np.arange(shape[axis]).reshape(resized((1,) * len(shape), axis, shape[axis]))
    return rounded(table(places, "position"), equation.dtype)


@rule("empty")
def _empty(equation: Equation) -> Value:
    return number(math.nan)
