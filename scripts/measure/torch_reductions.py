"""PyTorch's reductions and norms, with the operands and defaults of the named references."""

from functools import partial

import torch
from torch.nn import functional

sum, mean, cumsum, logsumexp, softmax, log_softmax = (
    partial(getattr(torch, name), dim=-1) for name in ("sum", "mean", "cumsum", "logsumexp", "softmax", "log_softmax")
)
var = partial(torch.var, dim=-1, correction=0)


def rms_norm(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    return functional.rms_norm(x, w.shape, w, eps=1e-5)


def layer_norm(x: torch.Tensor, w: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return functional.layer_norm(x, w.shape, w, b)
