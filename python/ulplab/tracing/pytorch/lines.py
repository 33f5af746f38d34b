"""Which line of the user's code an op comes from."""

from typing import Any

import torch

from ..traced import cannot_trace, users_line

# Where an autograd node keeps the line of its forward op.
_LINE = "ulplab.line"


def note_line(result: object) -> None:
    """For the op's gradient, which runs when that line is long past."""
    nodes: list[Any] = [
        part.grad_fn for part in (result if isinstance(result, tuple) else [result]) if torch.is_tensor(part)
    ]
    line = users_line(torch) if any(nodes) else None
    while nodes:
        if (node := nodes.pop()) is not None and _LINE not in node.metadata:
            node.metadata[_LINE] = line
            nodes += [earlier for earlier, _ in node.next_functions]


def refusal_of(op: str, reason: str) -> str:
    node: Any = torch._C._current_autograd_node()
    if node is not None and _LINE in node.metadata:
        return cannot_trace(f"{op}, in the gradient of the op", node.metadata[_LINE], reason)
    return cannot_trace(op, users_line(torch), reason)
