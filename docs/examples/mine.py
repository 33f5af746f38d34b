"""PyTorch kernels for the manual's examples."""

import torch


def gelu(x: torch.Tensor) -> torch.Tensor:
    wide = x.float()
    return (wide * (0.5 * torch.erfc(-wide * 0.5**0.5))).to(x.dtype)


def gelu_in_steps(x: torch.Tensor) -> torch.Tensor:
    """Every step rounds to the dtype of x."""
    return 0.5 * x * (1 + torch.erf(x * 0.5**0.5))


def quick_gelu(x: torch.Tensor) -> torch.Tensor:
    wide = x.float()
    return (wide * torch.sigmoid(1.702 * wide)).to(x.dtype)


def softmax(x: torch.Tensor) -> torch.Tensor:
    return torch.softmax(x.float(), -1).to(x.dtype)


def layer_norm(x: torch.Tensor, w: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """It takes the variance in one pass, which cancels in rows that lie far from zero."""
    mean = x.mean(-1, keepdim=True)
    return (x - mean) * torch.rsqrt((x * x).mean(-1, keepdim=True) - mean * mean + 1e-5) * w + b


def rms_norm(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.rms_norm(x, w.shape, w, eps=1e-5)


def rms_norm_reference(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    wide = x.float()
    return (wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + 1e-5) * w).to(x.dtype)
