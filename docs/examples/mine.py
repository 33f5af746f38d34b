"""A PyTorch kernel for the manual's examples."""

import torch


def gelu(x: torch.Tensor) -> torch.Tensor:
    wide = x.float()
    return (wide * (0.5 * torch.erfc(-wide * 0.5**0.5))).to(x.dtype)
