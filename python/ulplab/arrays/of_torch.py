"""PyTorch's tensors."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from .library import Library
from .raw import Raw, dtype_name, long_name


def _check(tensor: torch.Tensor) -> None:
    if tensor.is_meta:
        raise TypeError("a tensor on the meta device has no values")
    if tensor.is_nested or tensor.is_quantized or tensor.layout != torch.strided:
        raise TypeError("a sparse, nested or quantized tensor must be made dense first")


def _has_pairs(tensor: torch.Tensor) -> bool:
    return str(tensor.dtype).endswith("_x2")


class Torch(Library):
    packs_pairs = True

    @property
    def default_float(self) -> Any:
        return torch.get_default_dtype()

    def raw(self, array: torch.Tensor) -> Raw:
        _check(array)
        name = dtype_name(array.dtype)
        if _has_pairs(array):
            pairs = array.view(torch.uint8).reshape(array.shape or [1])
            return self.raw(torch.stack([pairs & 15, pairs >> 4], -1).flatten(-2))._replace(dtype=name)
        if array.numel() == 0:
            return Raw(name, tuple(array.shape), np.zeros(0, np.uint8))
        dense = array.detach().cpu().resolve_conj().resolve_neg().contiguous()
        # A lone element counts as contiguous with any stride, which `view` does not accept.
        return Raw(name, tuple(array.shape), dense.as_strided([dense.numel()], [1]).view(torch.uint8).numpy(force=True))

    def packed_raw(self, array: torch.Tensor) -> Raw:
        return self.raw(array.view(torch.uint8) if _has_pairs(array) else array)

    def as_pairs(self, packed: torch.Tensor) -> torch.Tensor:
        return packed.view(torch.float4_e2m1fn_x2)

    def array(self, raw: Raw) -> torch.Tensor:
        # PyTorch has no dtype for one element of fewer than eight bits, so it gets their codes.
        dtype = torch.uint8 if raw.dtype in ("e2m1", "e2m3", "e3m2") else getattr(torch, long_name(raw.dtype))
        if raw.data.size == 0:
            return torch.empty(raw.shape, dtype=dtype, device=self.device)
        return torch.from_numpy(raw.data).view(dtype).reshape(raw.shape).to(self.device)

    def cast(self, array: torch.Tensor, dtype: str) -> Any:
        return array.to(getattr(torch, long_name(dtype)))

    def copy(self, array: torch.Tensor) -> torch.Tensor:
        return self._detached_copy(array).requires_grad_(array.requires_grad)

    def refilled(self, array: torch.Tensor, raw: Raw) -> torch.Tensor:
        return self._detached_copy(array).copy_(self.array(raw)).requires_grad_(array.requires_grad)

    def gradients(
        self, function: Callable[..., list[Any]], inputs: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Any]:
        with torch.inference_mode(False), torch.enable_grad():
            leaves = [self._detached_copy(array).requires_grad_() for array in inputs]
            # A kernel may work in place, but not on a leaf. An expanded tensor cannot be written to at all.
            arguments = [leaf if 0 in leaf.stride() else self._detached_copy(leaf).copy_(leaf) for leaf in leaves]
            pairs = zip(function(*arguments), cotangents, strict=True)
            pairs_in_graph = [(result, g.clone()) for result, g in pairs if g is not None and result.requires_grad]
            if not pairs_in_graph:
                return [torch.zeros_like(leaf) for leaf in leaves]
            results, incoming = zip(*pairs_in_graph, strict=True)
            return list(torch.autograd.grad(results, leaves, incoming, materialize_grads=True))

    def requires_gradient(self, array: torch.Tensor) -> bool:
        return array.requires_grad

    def _detached_copy(self, array: torch.Tensor) -> torch.Tensor:
        _check(array)
        array = array.detach().resolve_conj().resolve_neg()
        storage = array.untyped_storage().clone()  # type: ignore[no-untyped-call]
        return array.new_empty(0).set_(storage, array.storage_offset(), array.shape, array.stride())
