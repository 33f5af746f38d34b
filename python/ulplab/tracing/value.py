"""The nodes of a trace, and the elementwise steps that make them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np

from .dtypes import FLOATS, holders_of_dtype, holders_of_number, unit
from .traced import UnsupportedError

Shape: TypeAlias = tuple[int, ...]

VIEWS = {"reshape", "permute", "broadcast_to", "slice"}
# Each result of these is one of their arguments but for its sign, so they commute with a rounding. `pick` is a sum
# of which one term is not zero.
SELECTIONS = VIEWS | {"cat", "gather", "where", "pick", "neg", "abs", "maximum", "minimum", "amax", "amin", "relu"}
_STEPPED = {"floor", "ceil", "trunc", "round", "sign"}
_TRUTHS = {"<", "<=", ">", ">=", "==", "!=", "and", "or", "not", "isnan", "isinf", "isfinite"}


class Value:
    """A function of the language with its arguments, or an `operand`, a `number`, a `mark` or a `refusal`."""

    __slots__ = ("args", "detail", "doubt", "holders", "op", "shape", "steps", "unit", "varies")

    def __init__(self, op: str, args: tuple[Value, ...], shape: Iterable[int], detail: tuple[Any, ...] = ()) -> None:
        self.op, self.args, self.shape, self.detail = op, args, tuple(shape), detail
        # Whether it depends on a floating array.
        self.varies: bool = any(arg.varies for arg in args)
        # Why a sound kernel might choose otherwise somewhere on the way to it, if one might.
        self.doubt: str | None = next((arg.doubt for arg in args if arg.doubt), None)
        # The precision of its own step, once its op is complete.
        self.steps: str | None = None
        # The coarsest rounding on the way to it, and the float dtypes that hold it as it is.
        self.unit: float = max((arg.unit for arg in args), default=0.0)
        self.holders: frozenset[str] = frozenset()
        if op in _TRUTHS:
            self.holders = FLOATS
        elif op in SELECTIONS or op in _STEPPED:
            self.holders = FLOATS.intersection(*(arg.holders for arg in self.chosen()))
        elif args:
            self.unit = max(self.unit, unit("f64"))

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def chosen(self) -> tuple[Value, ...]:
        """The arguments that a selection takes its elements from."""
        return self.args[1:] if self.op == "where" else self.args[:1] if self.op == "gather" else self.args

    def with_args(self, args: Iterable[Value]) -> Value:
        copy = Value(self.op, tuple(args), self.shape, self.detail)
        copy.steps = self.steps
        return copy

    def __neg__(self) -> Value:
        return apply("neg", self)

    def __add__(self, other: Term) -> Value:
        return apply("+", self, other)

    def __radd__(self, other: Term) -> Value:
        return apply("+", other, self)

    def __sub__(self, other: Term) -> Value:
        return apply("-", self, other)

    def __rsub__(self, other: Term) -> Value:
        return apply("-", other, self)

    def __mul__(self, other: Term) -> Value:
        return apply("*", self, other)

    def __rmul__(self, other: Term) -> Value:
        return apply("*", other, self)

    def __truediv__(self, other: Term) -> Value:
        return apply("/", self, other)

    def __rtruediv__(self, other: Term) -> Value:
        return apply("/", other, self)


Term: TypeAlias = Value | float


def operand(array: Any, dtype: str, name: str, position: int | None = None, *, varies: bool = True) -> Value:
    value = Value("operand", (), array.shape, (array, name, position))
    value.varies, value.holders = varies and dtype in FLOATS, holders_of_dtype(dtype)
    return value


def table(array: np.ndarray, name: str) -> Value:
    """Truths or integers that the trace has worked out."""
    if array.size and (array == array.flat[0]).all():
        return filled(array.flat[0].item(), array.shape)
    value = operand(array, "bool", name)
    largest = max(-int(array.min(initial=0)), int(array.max(initial=0)))
    value.holders = holders_of_number(2 ** largest.bit_length() - 1)
    return value


def refusal(message: str, shape: Iterable[int]) -> Value:
    """A value that could not be traced. That is an error only if a result needs it."""
    value = Value("refusal", (), shape, (message,))
    value.varies, value.doubt = True, message
    return value


def number(term: Term) -> Value:
    """A float becomes the decimal that was typed. One that no one would type, like f32's largest, stays as it is."""
    if isinstance(term, Value):
        return term
    if isinstance(term, complex):
        raise UnsupportedError("formulas have no complex numbers")
    holders = holders_of_number(term)
    if isinstance(term, int):
        text = str(int(term))
    elif "f32" in holders and math.isfinite(term):
        text = str(Decimal(term)).lower()
    else:
        text = repr(float(term))
    value = Value("number", (), (), (text,))
    value.holders = holders
    return value


def stored_number(stored: float, dtype: str) -> Value:
    """A constant that may have been rounded to its dtype before the trace saw it, unless it is a short decimal."""
    if dtype in FLOATS - {"f32", "f64"} and math.isfinite(stored) and float(f"{stored:.4g}") != stored:
        # A mark leaves a number alone that fits, and this one does not quite.
        stored = math.nextafter(stored, 0)
    return rounded(stored, dtype)


def as_number(value: Term) -> float | None:
    if not isinstance(value, Value):
        return value
    return float(value.detail[0]) if value.op == "number" else None


def broadcast(term: Term, shape: Iterable[int]) -> Value:
    value, shape = number(term), tuple(shape)
    if value.shape == shape:
        return value
    return Value("broadcast_to", value.args if value.op == "broadcast_to" else (value,), shape)


filled = broadcast


def _before_broadcasting(value: Value) -> Value:
    """Without the views that broadcasting would make anyway."""
    while value.op == "broadcast_to" or (value.op == "reshape" and _only_adds_leading_ones(value)):
        value = value.args[0]
    return value


def _only_adds_leading_ones(reshaped: Value) -> bool:
    inner = reshaped.args[0]
    return reshaped.shape == (1,) * (reshaped.rank - inner.rank) + inner.shape


def common_shape(values: Iterable[Value]) -> Shape:
    shapes = {value.shape for value in values} - {()}
    return shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)


def apply(op: str, *terms: Term) -> Value:
    """An elementwise function of the language."""
    given = [number(term) for term in terms]
    if op == "where" and (truth := as_number(_before_broadcasting(given[0]))) is not None:
        return broadcast(given[1 if truth else 2], common_shape(given))
    args = tuple(map(_before_broadcasting, given))
    return broadcast(Value(op, args, common_shape(args)), common_shape(given))


def where(condition: Term, then: Term, otherwise: Term) -> Value:
    return apply("where", condition, then, otherwise)


def scaled(value: Value, factor: Term) -> Value:
    """A factor of one is no step."""
    return value if as_number(factor) == 1 else value * factor


def rounded(term: Term, dtype: str) -> Value:
    """The value, which a kernel may round to this dtype here."""
    value = number(term)
    if dtype not in FLOATS or dtype == "f64" or dtype in value.holders:
        return value
    if value.op in VIEWS and value.op != "slice":
        # Under the views, so that later views can cancel them.
        return value.with_args([rounded(value.args[0], dtype)])
    mark = Value("mark", (value,), value.shape, (dtype,))
    mark.holders, mark.unit = holders_of_dtype(dtype), max(value.unit, unit(dtype))
    return mark


def completed(value: Value, dtype: str) -> Value:
    """Notes that the steps which an op has added are in f32, unless its dtype is f64 or an integer."""
    steps, new = "f32" if dtype in FLOATS and dtype != "f64" else "f64", [value]
    while new:
        node = new.pop()
        if node.steps is None:
            node.steps = steps
            if node.unit and steps == "f32":
                node.unit = max(node.unit, unit("f32"))
            new.extend(node.args)
    return value


def result_of(value: Value, dtype: str) -> Value:
    """What an op gives in this dtype. A step in f32 has its rounding already."""
    return completed(value if dtype == "f32" else rounded(value, dtype), dtype)
