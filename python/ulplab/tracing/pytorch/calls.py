"""Watches PyTorch's Python functions, for what its ATen ops do not show."""

from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import torch
import torch.nn.functional as F  # noqa: N812
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import _disable_current_modes

from ..naming import leaves
from ..traced import TraceError
from .attention import attention
from .lines import note_line, refusal_of
from .memory import Memory, is_certain, is_plain

_TENSOR = torch.Tensor
# What other code then computes comes back as a constant, with the reference's own errors in it.
_EXITS = {_TENSOR.numpy, _TENSOR.__array__, _TENSOR.__dlpack__, _TENSOR.data_ptr, _TENSOR.apply_, _TENSOR.map_}
_FROM_LISTS = {torch.tensor, torch.as_tensor, torch.asarray, _TENSOR.new_tensor}


def _with_our_attention(function: Any) -> FunctionType:
    """A mode does not see the calls inside a function of PyTorch's."""
    names = function.__globals__ | {"scaled_dot_product_attention": attention}
    copy = FunctionType(function.__code__, names, argdefs=function.__defaults__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


_REPLACEMENTS: dict[object, Callable[..., Any]] = {
    F.scaled_dot_product_attention: attention,
    F.multi_head_attention_forward: _with_our_attention(F.multi_head_attention_forward),
}


class Calls(TorchFunctionMode):
    def __init__(self, memory: Memory) -> None:
        super().__init__()
        self._memory = memory

    def __torch_function__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        if func in _EXITS:
            self._refuse(func, args[:1], lambda tensor: self._memory.read(tensor).varies)
        elif func is _TENSOR.tolist or func in _FROM_LISTS:
            listed = args if func is _TENSOR.tolist else [arg for arg in args if isinstance(arg, list | tuple)]
            self._refuse(func, listed, lambda tensor: not is_certain(self._memory.read(tensor), tensor))
        elif func in (_TENSOR.as_strided, torch.as_strided) and args and self._memory.has_moved(args[0]):
            raise TraceError(refusal_of("as_strided", "its input is a part of a larger tensor; pass a contiguous copy"))
        result = _REPLACEMENTS.get(func, func)(*args, **(kwargs or {}))
        if torch.is_grad_enabled():
            note_line(result)
        return result

    def _refuse(self, func: Any, args: Sequence[Any], is_lost: Callable[[torch.Tensor], bool]) -> None:
        with _disable_current_modes():
            if any(torch.is_tensor(leaf) and is_plain(leaf) and is_lost(leaf) for leaf in leaves(args)):
                reason = "it takes values out of PyTorch, where the trace cannot follow them"
                raise TraceError(refusal_of(func.__name__, reason))
