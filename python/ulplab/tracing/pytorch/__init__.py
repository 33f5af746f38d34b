"""Traces a PyTorch function by running it, and noting each ATen op that it calls."""

import contextlib
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import torch
from torch.autograd.graph import get_gradient_edge

from ..dtypes import lab_name
from ..naming import leaves
from ..text import written
from ..traced import Traced, TraceError, UnsupportedError
from .calls import Calls
from .memory import Memory
from .recorder import Recorder


def trace(function: Callable[..., Any], inputs: Sequence[Any], names: Sequence[str]) -> list[Traced]:
    with _tracing(function, inputs, names) as (memory, copies, recording), torch.no_grad():
        with recording():
            results = _tensors(function(*copies))
        return [_written(memory, result) for result in results]


def trace_gradients(
    function: Callable[..., Any],
    inputs: Sequence[Any],
    cotangents: Sequence[Any],
    names: Sequence[str],
    wanted: Collection[int],
) -> dict[int, Traced]:
    with _tracing(function, [*inputs, *cotangents], names) as (memory, copies, recording), torch.enable_grad():
        varied = {
            place: copy.requires_grad_()
            for place, copy in enumerate(copies[: len(inputs)])
            if place in wanted and isinstance(copy, torch.Tensor) and copy.is_floating_point()
        }
        with recording():
            # A function may change its arguments in place, which a leaf does not allow.
            arguments = [copy.clone() if place in varied else copy for place, copy in enumerate(copies[: len(inputs)])]
            results = _tensors(function(*arguments))
            if len(results) != len(cotangents):
                raise ValueError(f"the reference gives {len(results)} results, for {len(cotangents)} cotangents")
            pairs = zip(results, copies[len(inputs) :], strict=True)
            seeds = [(result, seed) for result, seed in pairs if seed is not None and result.requires_grad]
            found: Sequence[torch.Tensor | None] = [None] * len(varied)
            if seeds and varied:
                # With tensors in place of edges, PyTorch would hide the backward pass from `Calls`.
                found = torch.autograd.grad(
                    [get_gradient_edge(result) for result, _ in seeds],
                    [get_gradient_edge(leaf) for leaf in varied.values()],
                    [seed.reshape(result.shape).to(result.device) for result, seed in seeds],
                    allow_unused=True,
                )
            gradients = {
                place: torch.zeros_like(leaf) if gradient is None else gradient
                for (place, leaf), gradient in zip(varied.items(), found, strict=True)
            }
        return {place: _written(memory, gradient) for place, gradient in gradients.items()}


@contextlib.contextmanager
def _tracing(
    function: Callable[..., Any], inputs: Sequence[Any], names: Sequence[str]
) -> Iterator[tuple[Memory, list[Any], Callable[[], contextlib.AbstractContextManager[None]]]]:
    """The function gets copies of the inputs, and whatever else it changes is put back."""
    memory = Memory()

    @contextlib.contextmanager
    def recording() -> Iterator[None]:
        with Calls(memory), Recorder(memory):
            yield

    with contextlib.ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        if "torch._dynamo" in sys.modules:
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        stack.callback(memory.restore)
        owner = getattr(function, "__self__", function)
        if isinstance(owner, torch.nn.Module):
            for name, tensor in [*owner.named_parameters(), *owner.named_buffers()]:
                memory.name(tensor, name)
        copies = list(inputs)
        for position, (name, given) in enumerate(zip(names, inputs, strict=True)):
            if isinstance(given, torch.Tensor):
                copies[position] = memory.add_input(given, name, position)
            else:
                for tensor in (leaf for leaf in leaves(given) if isinstance(leaf, torch.Tensor)):
                    memory.name(tensor, name)
        yield memory, copies, recording


def _tensors(returned: Any) -> list[torch.Tensor]:
    results = [leaf for leaf in leaves(returned) if isinstance(leaf, torch.Tensor)]
    if not results:
        raise TraceError(f"the reference returned {type(returned).__name__}, and no tensor")
    return results


def _written(memory: Memory, result: torch.Tensor) -> Traced:
    try:
        return written(memory.read(result), lab_name(result.dtype))
    except UnsupportedError as error:
        raise TraceError(f"cannot trace the result of the reference: {error}") from None
