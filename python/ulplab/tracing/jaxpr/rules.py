"""The value of each of JAX's primitives."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeAlias, TypeVar

import jax.numpy as jnp
import numpy as np
from jax import lax

from .. import ties
from ..dtypes import FLOATS, lab_name
from ..indexing import combined, gather, numbered, places_in, rearranged, spread, take, take_or_fill
from ..reductions import matmul, reduced, scanned, truth_over
from ..strided import Layout, overwritten
from ..traced import UnsupportedError
from ..value import Shape, Value, apply, broadcast, filled, number, rounded, table, where
from ..views import inverse, joined, padded, permute, reshape, resized, sliced, strides_of
from ..windows import convolved, pooled, window_places
from .variable import Variable


@dataclass(frozen=True)
class Equation:
    primitive: Any
    parameters: Mapping[str, Any]
    inputs: Sequence[Variable]
    results: Sequence[Variable]

    def __getitem__(self, name: str) -> Any:
        return self.parameters[name]

    @property
    def name(self) -> str:
        return str(self.primitive.name)

    @property
    def shape(self) -> Shape:
        return self.results[0].value.shape

    @property
    def dtype(self) -> str:
        return lab_name(self.results[0].dtype)

    def known(self, place: int) -> np.ndarray:
        return np.asarray(self.inputs[place].known())


Rule: TypeAlias = Callable[..., Value | Sequence[Value]]
"""Takes the equation and its inputs. Its results are rounded, and then reshaped or broadcast."""

RULES: dict[str, Rule] = {}
AnyRule = TypeVar("AnyRule", bound=Rule)


def rule(names: str) -> Callable[[AnyRule], AnyRule]:
    def register(function: AnyRule) -> AnyRule:
        RULES.update(dict.fromkeys(names.split(), function))
        return function

    return register


_SAME_NAME = """abs neg sign floor ceil exp exp2 expm1 log log1p sqrt rsqrt cbrt square sin cos tan asin acos atan sinh cosh
tanh asinh acosh atanh erf erfc lgamma digamma pow atan2"""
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


_REDUCTIONS = {"reduce_sum": "sum", "reduce_prod": "prod", "reduce_max": "amax", "reduce_min": "amin"}
_SCANS = {"cumsum": "+", "cumprod": "*", "cummax": "maximum", "cummin": "minimum", "cumlogsumexp": "logaddexp"}


@rule(" ".join(_REDUCTIONS))
def _reduce(equation: Equation, x: Value) -> Value:
    return reduced(_REDUCTIONS[equation.name], x, equation["axes"])


@rule("reduce_or reduce_and")
def _reduce_truths(equation: Equation, x: Value) -> Value:
    if equation.dtype != "bool":
        return equation.results[0].frozen()
    return truth_over("amax" if equation.name == "reduce_or" else "amin", x, equation["axes"], keep=True)


def _reversed(x: Value, axes: Sequence[int]) -> Value:
    return reduce(lambda x, axis: take(x, np.arange(x.shape[axis])[::-1], axis), axes, x)


@rule(" ".join(_SCANS))
def _scan(equation: Equation, x: Value) -> Value:
    axes = [equation["axis"]] if equation["reverse"] else []
    return _reversed(scanned(_SCANS[equation.name], _reversed(x, axes), equation["axis"]), axes)


@rule("dot_general")
def _product(equation: Equation, left: Value, right: Value) -> Value:
    (inner, other_inner), (batch, other_batch) = equation["dimension_numbers"]
    rows = [axis for axis in range(left.rank) if axis not in (*inner, *batch)]
    columns = [axis for axis in range(right.rank) if axis not in (*other_inner, *other_batch)]
    sizes, depth = [left.shape[axis] for axis in batch], math.prod(left.shape[axis] for axis in inner)
    # Leading rows stay apart where they can, since the diagnosis needs a batch axis.
    heights = [left.shape[axis] for axis in rows]
    heights = heights if heights and not batch else [math.prod(heights)]
    width = math.prod(right.shape[axis] for axis in columns)
    left = reshape(permute(left, [*batch, *rows, *inner]), [*sizes, *heights, depth])
    return matmul(left, reshape(permute(right, [*other_batch, *other_inner, *columns]), [*sizes, depth, width]))


def _tables(
    counts: Shape, widths: Shape, strides: Shape, padding: Any, dilations: Shape, spreads: Shape
) -> list[np.ndarray]:
    befores = [before for before, _ in padding]
    return [window_places(*own) for own in zip(counts, widths, strides, befores, dilations, spreads, strict=True)]


@rule("conv_general_dilated")
def _convolution(equation: Equation, x: Value, w: Value) -> Value:
    of_x, of_w, of_result = equation["dimension_numbers"]
    x, w, groups = permute(x, of_x), permute(w, of_w), equation["feature_group_count"]
    if (parts := equation["batch_group_count"]) > 1:
        batch, channels, *space = x.shape
        by_part = permute(reshape(x, [parts, batch // parts, channels * math.prod(space)]), [1, 0, 2])
        x, groups = reshape(by_part, [batch // parts, parts * channels, *space]), parts
    counts = tuple(equation.shape[axis] for axis in of_result[2:])
    settings = (equation[name] for name in ("window_strides", "padding", "rhs_dilation", "lhs_dilation"))
    return permute(convolved(x, w, _tables(counts, w.shape[2:], *settings), groups, None), inverse(of_result))


def _window_tables(equation: Equation, counts: Shape) -> list[np.ndarray]:
    dilations = (equation.parameters.get(name, (1,) * len(counts)) for name in ("window_dilation", "base_dilation"))
    return _tables(counts, equation["window_dimensions"], equation["window_strides"], equation["padding"], *dilations)


@rule("reduce_window_sum reduce_window_max reduce_window_min")
def _pool(equation: Equation, x: Value) -> Value:
    how, fill = {"sum": ("sum", 0), "max": ("amax", -math.inf), "min": ("amin", math.inf)}[equation.name[-3:]]
    return pooled(how, x, _window_tables(equation, equation.shape), fill)


@rule("select_and_scatter_add")
def _max_pool_gradient(equation: Equation, g: Value, x: Value) -> Value:
    tables, sign = _window_tables(equation, g.shape), 1 if equation["select_prim"].name == "ge" else -1
    floats = sign * equation.known(1).astype(np.float64)
    if x.varies and x.unit and ties.has_close_ranks(ties.in_windows(floats, tables), 1, x.unit):
        raise UnsupportedError(ties.REASON)
    chosen = ties.in_windows(floats, tables).argmax(-1)[..., None]
    places = np.take_along_axis(ties.in_windows(places_in(x.shape).astype(np.float64), tables), chosen, -1)
    return combined(filled(0, x.shape), g, places.clip(-1).astype(np.int64), "sum", with_own=False)


@rule("broadcast_in_dim")
def _broadcast(equation: Equation, x: Value) -> Value:
    sizes = dict(zip(equation["broadcast_dimensions"], x.shape, strict=True))
    return broadcast(reshape(x, [sizes.get(axis, 1) for axis in range(len(equation.shape))]), equation.shape)


@rule("reshape")
def _reshape(equation: Equation, x: Value) -> Value:
    return permute(x, equation["dimensions"] or range(x.rank))


@rule("transpose")
def _transpose(equation: Equation, x: Value) -> Value:
    return permute(x, equation["permutation"])


@rule("rev")
def _reverse(equation: Equation, x: Value) -> Value:
    return _reversed(x, equation["dimensions"])


def _box(x: Value, starts: Sequence[int], shape: Shape, steps: Sequence[int] | None = None) -> Value:
    for axis, (start, count) in enumerate(zip(starts, shape, strict=True)):
        x = sliced(x, axis, start, count, steps[axis] if steps else 1)
    return x


@rule("slice")
def _slice(equation: Equation, x: Value) -> Value:
    return _box(x, equation["start_indices"], equation.shape, equation["strides"])


def _starts(equation: Equation, x: Value, shape: Shape) -> list[int]:
    """They are the last inputs, and are moved so that the box fits."""
    return [int(np.clip(equation.known(axis - x.rank), 0, x.shape[axis] - shape[axis])) for axis in range(x.rank)]


@rule("dynamic_slice")
def _dynamic_slice(equation: Equation, x: Value, *_: Value) -> Value:
    return _box(x, _starts(equation, x, equation.shape), equation.shape)


@rule("dynamic_update_slice")
def _update_slice(equation: Equation, x: Value, new: Value, *_: Value) -> Value:
    strides = tuple(strides_of(x.shape))
    offset = sum(start * stride for start, stride in zip(_starts(equation, x, new.shape), strides, strict=True))
    return overwritten(x, Layout(new.shape, strides, offset), new) if new.size else x


@rule("concatenate")
def _concatenate(equation: Equation, *parts: Value) -> Value:
    return joined(parts, equation["dimension"])


@rule("stack")
def _stack(equation: Equation, *parts: Value) -> Value:
    return joined([reshape(part, resized(equation.shape, equation["axis"], 1)) for part in parts], equation["axis"])


@rule("split unstack")
def _split(equation: Equation, x: Value) -> Sequence[Value]:
    axis = equation["axis"]
    sizes = [int(size) for size in equation.parameters.get("sizes", [1] * x.shape[axis])]
    return [sliced(x, axis, sum(sizes[:place]), size) for place, size in enumerate(sizes)]


@rule("tile")
def _tile(equation: Equation, x: Value) -> Value:
    return rearranged([x], np.tile(*numbered([x]), equation["reps"]))


@rule("pad")
def _pad(equation: Equation, x: Value, fill: Value) -> Value:
    for axis, (before, after, between) in enumerate(equation["padding_config"]):
        x = padded(spread(x, axis, int(between) + 1, fill), axis, int(before), int(after), fill)
    return x


def _gathered(shape: Shape, indices: np.ndarray, numbers: Any, sizes: Shape, mode: Any) -> np.ndarray:
    """The places that a gather reads in an array of this shape, and −1 where it fills."""
    places = jnp.arange(math.prod(shape)).reshape(shape)
    return np.asarray(lax.gather(places, indices, numbers, sizes, mode=mode, fill_value=-1)).astype(np.int64)


@rule("gather")
def _gather(equation: Equation, x: Value, index: Value) -> Value:
    numbers, sizes, mode = equation["dimension_numbers"], equation["slice_sizes"], equation["mode"]
    fill = math.nan if equation["fill_value"] is None else float(equation["fill_value"])
    trailing = tuple(range(index.rank - 1, len(equation.shape)))
    if numbers == lax.GatherDimensionNumbers(trailing, (0,), (0,)) and sizes[1:] == x.shape[1:]:
        # The rows of an embedding, which has too many elements to number them all.
        rows = _gathered(x.shape[:1], equation.known(1), numbers._replace(offset_dims=()), (1,), mode)
        return take_or_fill(x, rows, 0, fill)
    return rearranged([x], np.asarray(_gathered(x.shape, equation.known(1), numbers, sizes, mode) + 1), fill)


_SCATTERS = {"scatter": None, "scatter-add": "sum", "scatter-mul": "prod", "scatter-max": "amax", "scatter-min": "amin"}


@rule(" ".join([*_SCATTERS, "scatter-sub"]))
def _scatter(equation: Equation, x: Value, index: Value, terms: Value) -> Value:
    own = equation["dimension_numbers"]
    if equation.name == "scatter" and equation["update_jaxpr"] and equation["update_jaxpr"].eqns:
        raise UnsupportedError("there is no rule for a scatter that applies a function")
    widths = iter(terms.shape[axis] for axis in own.update_window_dims)
    single = (*own.inserted_window_dims, *own.operand_batching_dims)
    sizes = tuple(1 if axis in single else next(widths) for axis in range(x.rank))
    places = _gathered(x.shape, equation.known(1), lax.GatherDimensionNumbers(*own), sizes, equation["mode"])
    return combined(x, -terms if equation.name == "scatter-sub" else terms, places, _SCATTERS.get(equation.name, "sum"))


@rule("top_k")
def _top(equation: Equation, x: Value) -> Sequence[Value]:
    indices, axis = equation.results[1], equation.parameters.get("axis", -1) % x.rank
    return gather(x, np.asarray(indices.known()), axis), indices.frozen()


@rule("sort")
def _sort(equation: Equation, *values: Value) -> Sequence[Value]:
    axis, keys = equation["dimension"], equation["num_keys"]
    # Running the sort itself refuses keys that are too close.
    equation.results[0].known()
    places = lax.broadcasted_iota(np.int32, equation.shape, axis)
    order = lax.sort((*map(equation.known, range(keys)), places), axis, num_keys=keys)[-1]
    return [gather(value, np.asarray(order), axis) for value in values]
