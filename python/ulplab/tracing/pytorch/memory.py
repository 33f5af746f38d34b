"""What each tensor holds, as a value of the trace.

Values belong to storages. A tensor is read from its storage by its strides, so views need no rules, and a write through
one view shows in all the others.
"""

from dataclasses import dataclass, field

import torch
from torch.multiprocessing.reductions import StorageWeakRef

from ..dtypes import lab_name
from ..strided import Layout, in_memory_order, overwritten, viewed
from ..traced import TraceError, UnsupportedError
from ..value import Value, filled, operand, refusal, table
from ..views import joined, sliced
from .lines import refusal_of


@dataclass
class _Block:
    """Adjacent elements of a storage, in their order there."""

    value: Value
    start: int
    dtype: torch.dtype
    views: dict[Layout, Value] = field(default_factory=dict)

    def has(self, tensor: torch.Tensor, layout: Layout) -> bool:
        is_inside = self.start <= layout.offset and layout.end() <= self.start + self.value.size
        return tensor.dtype == self.dtype and is_inside


class Memory:
    def __init__(self) -> None:
        # The storages that the trace has made or written, each as one block.
        self._own: dict[StorageWeakRef, _Block] = {}
        # Of the others, the parts that have been read.
        self._outside: dict[StorageWeakRef, list[_Block]] = {}
        self._names: dict[StorageWeakRef, str] = {}
        self._moved: set[StorageWeakRef] = set()
        self._backups: list[tuple[torch.UntypedStorage, torch.UntypedStorage]] = []

    def name(self, tensor: torch.Tensor, name: str) -> None:
        if is_plain(tensor):
            self._names.setdefault(_key(tensor), name)

    def add_input(self, tensor: torch.Tensor, name: str, position: int) -> torch.Tensor:
        """Gives a copy, which shares its memory with no other input."""
        if not is_plain(tensor):
            raise TraceError(f"cannot trace the input {name}: {NOT_PLAIN}")
        copy = tensor.detach().clone()
        if _layout(copy) != _layout(tensor):
            self._moved.add(_key(copy))
        given = _components(tensor.detach().resolve_conj()) if tensor.is_complex() else tensor
        self.write(copy, _operand(given, name, None if tensor.is_complex() else position), is_new=True)
        return copy

    def has_moved(self, tensor: torch.Tensor) -> bool:
        """Whether it lies in the copy of an input that had other strides, or an offset."""
        return _key(tensor) in self._moved

    def read(self, tensor: torch.Tensor) -> Value:
        """A complex tensor gets a last axis, for its two parts."""
        if not is_plain(tensor):
            raise UnsupportedError(NOT_PLAIN)
        if tensor.is_conj():
            parts = self.read(tensor.conj())
            return joined([sliced(parts, tensor.ndim, 0, 1), -sliced(parts, tensor.ndim, 1, 1)], tensor.ndim)
        if tensor.is_neg():
            return -self.read(tensor._neg_view())
        tensor = _components(tensor)
        if tensor.numel() == 0 or tensor._is_zerotensor():
            return filled(0, tensor.shape)
        key, layout = _key(tensor), _layout(tensor)
        blocks = [self._own[key]] if key in self._own else self._outside.setdefault(key, [])
        block = next((block for block in blocks if block.has(tensor, layout)), None)
        if block is None and key in self._own:
            return _reinterpreted(blocks[0].value, tensor)
        if block is None:
            value = _operand(tensor.detach(), self._names.get(key, "c"))
            if layout.is_dense():
                blocks.append(_Block(in_memory_order(value, layout), layout.offset, tensor.dtype, {layout: value}))
            return value
        if layout not in block.views:
            block.views[layout] = viewed(block.value, layout._replace(offset=layout.offset - block.start))
        return block.views[layout]

    def before_writing(self, tensor: torch.Tensor) -> None:
        """Takes over a storage from outside, such as a module's buffer, until `restore`."""
        tensor = _components(tensor)
        if _key(tensor) not in self._own and tensor.numel():
            storage = tensor.untyped_storage()
            self._backups.append((storage, storage.clone()))  # type: ignore[no-untyped-call]
            whole = tensor.detach().as_strided([storage.nbytes() // tensor.element_size()], [1], 0)
            self._own[_key(tensor)] = _Block(self.read(whole), 0, tensor.dtype)

    def write(self, tensor: torch.Tensor, value: Value, *, is_new: bool = False) -> None:
        tensor = _components(tensor)
        if tensor.numel() == 0:
            return
        key, layout = _key(tensor), _layout(tensor)
        count = tensor.untyped_storage().nbytes() // tensor.element_size()
        old = None if is_new else self._own.get(key)
        if old is None or count == tensor.numel():
            # What has never been written is no number.
            before = filled(float("nan"), [count])
        elif old.dtype == tensor.dtype and old.value.size == count:
            before = old.value
        else:
            before = refusal(refusal_of("a write", "its memory has been resized, or has another dtype"), [count])
        self._own[key] = _Block(overwritten(before, layout, value), 0, tensor.dtype, {layout: value})

    def restore(self) -> None:
        for storage, backup in self._backups:
            storage.copy_(backup)


NOT_PLAIN = "only dense tensors can be traced, and no sparse, nested or quantised ones or subclasses"


def is_plain(tensor: torch.Tensor) -> bool:
    is_wrapper = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    is_special = tensor.is_nested or tensor.is_quantized or tensor.is_meta or is_wrapper
    return tensor.layout == torch.strided and not is_special


def shares_memory(first: torch.Tensor, second: torch.Tensor) -> bool:
    return is_plain(first) and is_plain(second) and _key(first) == _key(second)


def is_certain(value: Value, tensor: torch.Tensor) -> bool:
    """Whether every sound kernel has the numbers that the reference has here."""
    is_exact = not value.unit or not (tensor.is_floating_point() or tensor.is_complex())
    return not value.varies or (is_exact and value.doubt is None)


def frozen(tensor: torch.Tensor) -> Value:
    """The tensor as a constant."""
    if tensor.is_floating_point():
        return operand(tensor.detach().clone(), lab_name(tensor.dtype), "table", varies=False)
    return table(tensor.detach().cpu().numpy().copy(), "mask" if tensor.dtype == torch.bool else "table")


def _reinterpreted(block: Value, tensor: torch.Tensor) -> Value:
    if block.doubt is None and not (block.varies and block.unit):
        return frozen(tensor)
    reason = "it reads the bits of a computed value as another dtype, and a sound kernel may have other bits"
    return refusal(refusal_of("Tensor.view", reason), tensor.shape)


def _operand(tensor: torch.Tensor, name: str, position: int | None = None) -> Value:
    try:
        return operand(tensor, lab_name(tensor.dtype), name, position)
    except UnsupportedError as error:
        return refusal(f"cannot trace {name}: {error}", tensor.shape)


def _components(tensor: torch.Tensor) -> torch.Tensor:
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


def _key(tensor: torch.Tensor) -> StorageWeakRef:
    return StorageWeakRef(tensor.untyped_storage())  # type: ignore[no-untyped-call]


def _layout(tensor: torch.Tensor) -> Layout:
    return Layout(tuple(tensor.shape), tensor.stride(), int(tensor.storage_offset()))
