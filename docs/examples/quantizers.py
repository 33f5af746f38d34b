"""Quantisers in PyTorch, for the manual's examples."""

import torch

LEVELS = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])
MIDPOINTS = (LEVELS[1:] + LEVELS[:-1]) / 2


def to_mxfp4(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The packed elements and the codes of the scales."""
    blocks = x.float().reshape(*x.shape[:-1], -1, 32)
    amax = blocks.abs().amax(-1, keepdim=True)
    scales = ((amax.view(torch.int32) >> 23) - 2).clamp(min=0)
    sizes = blocks.abs() * torch.exp2(127.0 - scales)
    below, above = torch.bucketize(sizes, MIDPOINTS), torch.bucketize(sizes, MIDPOINTS, right=True)
    codes = (torch.where(below % 2 == 0, below, above) + 8 * blocks.signbit()).flatten(-2).to(torch.uint8)
    scales = torch.where(amax.isnan(), 255, scales)
    return codes[..., ::2] | codes[..., 1::2] << 4, scales.squeeze(-1).to(torch.uint8)


def through_mxfp4(x: torch.Tensor) -> torch.Tensor:
    """It quantises and dequantises. Its ties go away from zero, and it forgets infinities and NaNs."""
    blocks = x.float().reshape(*x.shape[:-1], -1, 32)
    scales = torch.exp2((blocks.abs().amax(-1, keepdim=True).frexp().exponent - 3).clamp(-127, 127).float())
    elements = LEVELS[torch.bucketize((blocks / scales).abs(), MIDPOINTS, right=True)].copysign(blocks)
    return (elements * scales).flatten(-2).to(x.dtype)


def from_mxfp4(elements: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
    codes = torch.stack([elements & 15, elements >> 4], -1).flatten(-2).long()
    return torch.cat([LEVELS, -LEVELS])[codes] * scales.float().repeat_interleave(32, -1)


def linear(a: torch.Tensor, a_scales: torch.Tensor, b: torch.Tensor, b_scales: torch.Tensor) -> torch.Tensor:
    """a @ b.T for operands in MXFP4, summed in f32 and rounded to bf16."""
    return (from_mxfp4(a, a_scales) @ from_mxfp4(b, b_scales).T).bfloat16()
