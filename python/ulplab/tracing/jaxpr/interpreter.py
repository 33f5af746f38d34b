"""Goes through the equations of a jaxpr, and unrolls its calls, branches and loops."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Literal

from .. import ties
from ..dtypes import lab_name
from ..traced import DoubtError, TraceError, UnsupportedError, cannot_trace, users_line
from ..value import Value, filled, refusal, result_of
from ..views import fitted, joined, reshape, sliced
from .rules import RULES, Equation
from .variable import Variable

_CALLS = {"jit", "pjit", "closed_call", "core_call", "custom_jvp_call", "custom_vjp_call", "remat2", "checkpoint"}
_COMPARISONS = {"lt", "le", "gt", "ge", "eq", "ne"}
_STEPS = {"floor": "floor", "ceil": "ceil", "round": "round", "convert_element_type": "trunc"}
# No formula could hold more turns of a loop.
_MOST_TURNS = 50_000


class _Step(NamedTuple):
    """An equation, with the tracebacks of itself and of the calls around it."""

    primitive: Any
    params: dict[str, Any]
    invars: Sequence[Any]
    outvars: Sequence[Any]
    tracebacks: Sequence[Any]


def interpret(jaxpr: Any, inputs: Sequence[Variable], callers: Sequence[Any] = ()) -> list[Variable]:
    constants = [Variable.given(jnp.asarray(constant), "c") for constant in getattr(jaxpr, "consts", ())]
    jaxpr = getattr(jaxpr, "jaxpr", jaxpr)
    variables = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *inputs], strict=True))

    def read(atom: Any) -> Variable:
        dtype = getattr(atom.aval, "dtype", None)
        return Variable.literal(atom.val, dtype) if isinstance(atom, Literal) else variables[atom]

    for own in jaxpr.eqns:
        equation = _Step(own.primitive, own.params, own.invars, own.outvars, [own.source_info.traceback, *callers])
        try:
            results = _results(equation, [read(atom) for atom in equation.invars])
        except UnsupportedError as error:
            raise TraceError(_message(equation, error)) from None
        variables.update(zip(equation.outvars, results, strict=True))
    return [read(atom) for atom in jaxpr.outvars]


def _refusal_of(equation: _Step, reason: str) -> str:
    frames = [frame for traceback in equation.tracebacks if traceback for frame in traceback.frames]
    line = users_line(jax, [(frame.file_name, frame.line_num) for frame in frames])
    return cannot_trace(equation.primitive.name, line, reason)


def _message(equation: _Step, error: UnsupportedError) -> str:
    return str(error) if isinstance(error, DoubtError) else _refusal_of(equation, str(error))


def _results(equation: _Step, inputs: list[Variable]) -> list[Variable]:
    name, parameters = equation.primitive.name, equation.params
    if name in _CALLS:
        return interpret(parameters.get("jaxpr") or parameters["call_jaxpr"], inputs, equation.tracebacks)
    if name == "cond":
        return interpret(parameters["branches"][int(inputs[0].known())], inputs[1:], equation.tracebacks)
    if name == "platform_index":
        return [Variable.literal(int(_bound(equation)()[0]), np.int32)]
    if name == "while":
        return _while(equation, inputs)
    if name == "scan":
        return _scan(equation, inputs)

    run = _bound(equation, inputs)
    results = [
        Variable(filled(0, atom.aval.shape), atom.aval.dtype, inputs, partial(lambda at, *arrays: run(*arrays)[at], at))
        for at, atom in enumerate(equation.outvars)
    ]
    if any(result.value.size for result in results):
        try:
            values = _values(Equation(equation.primitive, parameters, inputs, results))
        except UnsupportedError as error:
            values = [refusal(_message(equation, error), result.value.shape) for result in results]
        for result, value in zip(results, values, strict=True):
            result.value = value
    return results


def _values(equation: Equation) -> list[Value]:
    inputs, results, rule = equation.inputs, equation.results, RULES.get(equation.name)
    if equation.name.startswith(("random_", "rng_", "threefry")):
        raise UnsupportedError("it is random; pass the random numbers as an input")
    if doubt := next((own.value.doubt for own in inputs if own.value.doubt), None):
        return [refusal(doubt, result.value.shape) for result in results]
    is_whole = not any(result.is_floating for result in results)
    is_constant = not any(own.value.varies for own in inputs)
    if is_constant and (is_whole or equation.name in ("floor", "ceil", "round")) or is_whole and rule is None:
        if not is_constant and equation.name not in ("argmax", "argmin") and any(map(_is_rounded, inputs)):
            raise UnsupportedError("there is no rule for it")
        return [result.frozen() for result in results]
    if rule is None:
        raise UnsupportedError("there is no rule for it")
    dtypes = [lab_name(result.dtype) for result in results]
    found = rule(equation, *(own.value for own in inputs))
    found = [found] if isinstance(found, Value) else found
    return [
        fitted(result_of(value, dtype), result.value.shape) if result.value.size else result.value
        for value, result, dtype in zip(found, results, dtypes, strict=True)
    ]


def _is_rounded(variable: Variable) -> bool:
    return variable.is_floating and variable.value.varies and variable.value.unit > 0


def _bound(equation: _Step, inputs: Sequence[Variable] = ()) -> Any:
    def run(*arrays: Any) -> list[Any]:
        unit = max((own.value.unit for own in inputs if _is_rounded(own)), default=0)
        if unit and _is_close(equation, [np.asarray(array).astype(np.float64) for array in arrays], unit):
            raise DoubtError(_refusal_of(equation, ties.REASON))
        returned = equation.primitive.bind(*arrays, **equation.params)
        return list(returned) if equation.primitive.multiple_results else [returned]

    return run


def _is_close(equation: _Step, arrays: list[np.ndarray], unit: float) -> bool:
    """Whether it makes a choice that roundings of this size could change."""
    name, parameters, first = equation.primitive.name, equation.params, arrays[0]
    if name in _COMPARISONS:
        return equation.invars[0] is not equation.invars[1] and ties.are_close(first, arrays[1], unit)
    if name in ("argmax", "argmin"):
        return ties.has_close_ranks(
            np.moveaxis(first if name == "argmax" else -first, parameters["axes"][0], -1), 1, unit
        )
    if name == "top_k":
        return ties.has_close_ranks(np.moveaxis(first, parameters.get("axis", -1), -1), parameters["k"], unit)
    if name == "sort":
        return ties.has_close_ranks(np.moveaxis(first, parameters["dimension"], -1), first.size, unit)
    is_cast_to_float = name == "convert_element_type" and jnp.issubdtype(parameters["new_dtype"], jnp.floating)
    return name in _STEPS and not is_cast_to_float and ties.is_near_a_step(_STEPS[name], first, unit)


def _while(equation: _Step, inputs: list[Variable]) -> list[Variable]:
    parameters, callers = equation.params, equation.tracebacks
    first, second = parameters["cond_nconsts"], parameters["cond_nconsts"] + parameters["body_nconsts"]
    of_condition, of_body, carry = inputs[:first], inputs[first:second], inputs[second:]
    for _ in range(_MOST_TURNS):
        if not interpret(parameters["cond_jaxpr"], of_condition + carry, callers)[0].known():
            return carry
        carry = interpret(parameters["body_jaxpr"], of_body + carry, callers)
    raise UnsupportedError(f"it takes more than {_MOST_TURNS:,} turns")


def _scan(equation: _Step, inputs: list[Variable]) -> list[Variable]:
    parameters = equation.params
    fixed, carried, length = parameters["num_consts"], parameters["num_carry"], parameters["length"]
    if not 0 < length <= _MOST_TURNS:
        raise UnsupportedError(f"it must take from 1 to {_MOST_TURNS:,} turns")
    carry, turns = inputs[fixed : fixed + carried], {}
    for turn in reversed(range(length)) if parameters["reverse"] else range(length):
        rows = [_row(own, turn) for own in inputs[fixed + carried :]]
        results = interpret(parameters["jaxpr"], inputs[:fixed] + carry + rows, equation.tracebacks)
        carry, turns[turn] = results[:carried], results[carried:]
    return carry + [_stacked(rows) for rows in zip(*(turns[turn] for turn in range(length)), strict=True)]


def _row(variable: Variable, place: int) -> Variable:
    value = reshape(sliced(variable.value, 0, place, 1), variable.value.shape[1:])
    return Variable(value, variable.dtype, [variable], lambda array: array[place])


def _stacked(rows: Sequence[Variable]) -> Variable:
    value = joined([reshape(row.value, (1, *row.value.shape)) for row in rows], 0)
    return Variable(value, rows[0].dtype, rows, lambda *arrays: jnp.stack(arrays))
