"""scaled_dot_product_attention in plain ops, with the roundings that fused kernels make.

PyTorch chooses among several kernels by device and shape. The allowance must not depend on that choice.
"""

from typing import Any

import torch


def attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> torch.Tensor:
    if dropout_p:
        # The trace refuses it as random.
        arguments = (query, key, value, attn_mask, dropout_p, is_causal)
        return torch.nn.functional.scaled_dot_product_attention(*arguments, scale=scale, enable_gqa=enable_gqa)
    if torch.is_autocast_enabled(query.device.type) and query.dtype != torch.float64:
        query, key, value = (part.to(torch.get_autocast_dtype(query.device.type)) for part in (query, key, value))
    if enable_gqa:
        key, value = (part.repeat_interleave(query.shape[-3] // part.shape[-3], -3) for part in (key, value))
    scale = max(query.shape[-1], 1) ** -0.5 if scale is None else scale
    with torch.autocast(query.device.type, enabled=False):
        result: torch.Tensor = _Attention.apply(query, key, value, attn_mask, is_causal, scale)
    return result


def _wide(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


class _Attention(torch.autograd.Function):
    """As in FlashAttention (Dao et al., 2022). Each factor of a product has the operands' dtype."""

    @staticmethod
    def forward(
        ctx: Any,
        q: torch.Tensor,
        k: torch.Tensor,
        v: torch.Tensor,
        mask: torch.Tensor | None,
        causal: bool,
        scale: float,
    ) -> torch.Tensor:
        scores = _wide(q) @ _wide(k).mT * scale
        if causal:
            scores = torch.where(scores.new_ones(scores.shape[-2:], dtype=torch.bool).tril(), scores, -torch.inf)
        if mask is None:
            weights = scores.softmax(-1)
        else:
            scores = torch.where(mask, scores, -torch.inf) if mask.dtype == torch.bool else scores + _wide(mask)
            weights = torch.ops.aten._safe_softmax(scores, -1)
        result: torch.Tensor = (_wide(weights.to(v.dtype)) @ _wide(v)).to(q.dtype)
        ctx.save_for_backward(q, k, v, weights, result)
        ctx.scale = scale
        return result

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        dtype, (q, k, v, weights, result, g) = gradients[0].dtype, map(_wide, (*ctx.saved_tensors, *gradients))
        of_weights = _wide((g @ v.mT).to(dtype))
        of_scores = weights * (of_weights - (g * result).sum(-1, keepdim=True))
        narrow = _wide(of_scores.to(dtype))
        of_mask = of_scores if ctx.needs_input_grad[3] else None
        return narrow @ k * ctx.scale, narrow.mT @ q * ctx.scale, _wide(weights.to(dtype)).mT @ g, of_mask, None, None
