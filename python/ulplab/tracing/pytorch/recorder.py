"""Runs each ATen op, and works out the values of its results."""

import inspect
import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch.utils._python_dispatch import TorchDispatchMode

from ..dtypes import lab_name
from ..naming import leaves
from ..traced import TraceError, UnsupportedError
from ..value import Value, filled, refusal, result_of, stored_number
from ..views import fitted
from .lines import refusal_of
from .memory import Memory, frozen, is_certain, is_plain, shares_memory
from .rules import COMPLEX_RULES, RULES, Call, Rule

aten = torch.ops.aten
# Arguments that change no value.
_IGNORED = {"layout", "device", "pin_memory", "memory_format", "non_blocking"}
# Batch normalisation updates these in training, though its schema does not say so.
_RUNNING = ("running_mean", "running_var")
_NARROW = (torch.float16, torch.bfloat16)


class Recorder(TorchDispatchMode):
    supports_higher_order_operators = True

    def __init__(self, memory: Memory) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._memory = memory
        self._decomposing: set[object] = set()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        # That would import the compiler, which takes seconds.
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        if not hasattr(func, "_schema"):
            raise TraceError(refusal_of(func.name(), "there is no rule for it"))
        with torch._C.DisableTorchFunction(), torch.no_grad():
            return self._run(func, args, kwargs or {})

    def _run(self, func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        schema, memory = func._schema.arguments, self._memory
        named = {own.name: own.default_value for own in schema} | kwargs
        named |= {own.name: arg for own, arg in zip(schema, args, strict=False)}
        if _is_made_of_others(func):
            with self:
                return func._op_dk(torch._C.DispatchKey.CompositeImplicitAutograd, *args, **kwargs)
        if func.is_view or torch.Tag.inplace_view in func.tags:
            return self._viewed(func, args, kwargs)

        changed = [own.name for own in schema if own.alias_info and own.alias_info.is_write]
        changed += [name for name in _RUNNING if name in named and named.get("training") and name not in changed]
        targets = [target for target in _tensors([named[name] for name in changed]) if is_plain(target)]
        for target in targets:
            memory.before_writing(target)
        operands = {own.name: named[own.name] for own in schema if not own.is_out}
        with self:
            operands |= {name: operands[name].clone() for name in changed if torch.is_tensor(operands.get(name))}

        returned = func(*args, **kwargs)
        results = _tensors(returned)
        if not results and not targets:
            self._check_number(func, returned, _tensors(args))
        elif not targets and func is aten._unsafe_view.default:
            return returned
        for target in targets:
            if not any(target is result for result in results):
                memory.write(target, _refused(func, "there is no rule for what it changes in place", target))
        for result, value in zip(results, self._values(func, operands, returned), strict=True):
            if is_plain(result):
                is_new = not any(shares_memory(result, other) for other in _tensors([args, kwargs]))
                if is_new or any(result is target for target in targets):
                    memory.write(result, value, is_new=is_new)
        return returned

    def _viewed(self, func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        base = args[0]
        if func is aten.lift_fresh.default and base.numel() == 1 and not base.is_complex() and is_plain(base):
            self._memory.write(base, filled(stored_number(base.item(), lab_name(base.dtype)), base.shape), is_new=True)
        elif is_plain(base):
            # So that a weight becomes one operand, and not each view of it.
            self._memory.read(base)
        return func(*args, **kwargs)

    def _check_number(self, func: Any, returned: object, tensors: list[torch.Tensor]) -> None:
        """A Python number is a constant from then on."""
        for tensor in tensors if isinstance(returned, int | float | complex) else []:
            if is_plain(tensor) and not is_certain(value := self._memory.read(tensor), tensor):
                name = "Tensor.item" if func is aten._local_scalar_dense.default else str(func)
                reason = "it makes a constant of a rounded value, whose error would count as exact; keep it a tensor"
                raise TraceError(value.doubt or refusal_of(name, reason))

    def _values(self, func: Any, operands: dict[str, Any], returned: Any) -> list[Value]:
        results = _tensors(returned)
        if not any(is_plain(result) and result.numel() for result in results):
            if torch.Tag.dynamic_output_shape in func.tags:
                # An empty tensor has no value that could carry the doubt.
                masks = [tensor for tensor in _tensors(operands) if tensor.dtype == torch.bool and is_plain(tensor)]
                if doubt := next(filter(None, (self._memory.read(mask).doubt for mask in masks)), None):
                    raise TraceError(doubt)
            return [filled(0, ())] * len(results)
        try:
            values = self._by_rule(func, operands, returned)
            return [_finished(value, result) for value, result in zip(values, results, strict=True)]
        except UnsupportedError as error:
            return [_refused(func, str(error), result) for result in results]

    def _by_rule(self, func: Any, operands: dict[str, Any], returned: Any) -> Sequence[Value]:
        name, results, tensors = _functional_name(func), _tensors(returned), _tensors(operands)
        if torch.Tag.nondeterministic_seeded in func.tags:
            raise UnsupportedError("it is random; call eval() on a module, or pass the random numbers as an input")
        values = {id(tensor): self._memory.read(tensor) for tensor in tensors}
        is_whole = not any(result.is_floating_point() or result.is_complex() for result in results)
        if is_whole and not any(value.varies for value in values.values()):
            return list(map(frozen, results))

        is_complex = any(tensor.is_complex() for tensor in tensors + results)
        rule = (COMPLEX_RULES if is_complex else RULES).get(name)
        if rule is None and is_whole and all(is_certain(values[id(tensor)], tensor) for tensor in tensors):
            return list(map(frozen, results))
        if rule is None and is_complex:
            raise UnsupportedError("there is no rule for it on complex numbers")
        if rule is None:
            return self._decomposed(func, operands, returned)
        arguments = [_replaced(arg, values) for own, arg in operands.items() if own not in _IGNORED]
        if len(arguments) + 1 not in _arities(rule):
            raise UnsupportedError("there is no rule for this overload")
        found = rule(Call(func, operands, results, values), *arguments)
        return [found] if isinstance(found, Value) else _beside(found, returned)

    def _decomposed(self, func: Any, operands: dict[str, Any], returned: Any) -> list[Value]:
        """Traces PyTorch's own statement of the op in simpler ones. As in a fused kernel, its steps are in f32."""
        functional = _functional(func, tuple(operands))
        decomposition = decomposition_table.get(functional)
        if func.namespace == "prims":
            decomposition = func.prim_impl if hasattr(func, "prim_impl") else None
        if decomposition is None or functional in self._decomposing:
            raise UnsupportedError("there is no rule for it")
        self._decomposing.add(functional)
        try:
            with self:
                wide = {name: _widened(arg) for name, arg in operands.items()}
                keywords = {own.name: wide.pop(own.name) for own in functional._schema.arguments if own.kwarg_only}
                found = decomposition(
                    *wide.values(), **{name: arg for name, arg in keywords.items() if arg is not None}
                )
        finally:
            self._decomposing.remove(functional)
        if found is NotImplemented:
            raise UnsupportedError("there is no rule for these arguments")
        parts = [found] if torch.is_tensor(found) else _beside(found, returned)
        return [filled(math.nan, ()) if part is None else self._memory.read(part) for part in parts]


def _tensors(value: Any) -> list[torch.Tensor]:
    return [leaf for leaf in leaves(value) if isinstance(leaf, torch.Tensor)]


def _beside(found: Sequence[Any], returned: Sequence[Any]) -> list[Any]:
    """Without those that stand where the op returned None."""
    return [part for part, result in zip(found, returned, strict=True) if result is not None]


def _replaced(arg: Any, values: dict[int, Value]) -> Any:
    if isinstance(arg, list | tuple):
        return [_replaced(item, values) for item in arg]
    return values[id(arg)] if isinstance(arg, torch.Tensor) else arg


def _widened(arg: Any) -> Any:
    if isinstance(arg, list | tuple):
        return list(map(_widened, arg))
    if isinstance(arg, torch.Tensor):
        return arg.float() if arg.dtype in _NARROW else arg
    return torch.float32 if isinstance(arg, torch.dtype) and arg in _NARROW else arg


def _shape(tensor: torch.Tensor) -> tuple[int, ...]:
    return (*tensor.shape, 2) if tensor.is_complex() else tuple(tensor.shape)


def _finished(value: Value, result: torch.Tensor) -> Value:
    if result.numel() == 0:
        return filled(0, _shape(result))
    dtype = result.dtype.to_real() if result.is_complex() else result.dtype
    return fitted(result_of(value, lab_name(dtype)), _shape(result))


def _refused(func: Any, reason: str, result: torch.Tensor) -> Value:
    return refusal(refusal_of(str(func), reason), _shape(result) if is_plain(result) else ())


def _functional_name(func: Any) -> str:
    name: str = func.overloadpacket.__name__
    name = name if name.endswith("__") else name.removesuffix("_")
    return name if func.namespace == "aten" else f"{func.namespace}.{name}"


@cache
def _is_made_of_others(func: Any) -> bool:
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
    return has_kernel(func.name(), "CompositeImplicitAutograd") and not has_kernel(func.name(), "CPU")


@cache
def _functional(func: Any, names: tuple[str, ...]) -> Any:
    """The overload that returns what this one writes in place or into `out`."""
    packet = getattr(aten, _functional_name(func), None) if func._schema.is_mutable else None
    for overload in [getattr(packet, name) for name in packet.overloads()] if packet else []:
        own = [(arg.name, arg.type) for arg in overload._schema.arguments]
        if own == [(arg.name, arg.type) for arg in func._schema.arguments if arg.name in names]:
            return overload
    return func


@cache
def _arities(rule: Rule) -> range:
    parameters = inspect.signature(rule).parameters.values()
    least = sum(own.default is own.empty and own.kind != own.VAR_POSITIONAL for own in parameters)
    return range(least, 99 if any(own.kind == own.VAR_POSITIONAL for own in parameters) else len(parameters) + 1)
