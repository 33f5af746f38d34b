"""torchao's quantisers, as subjects. FORMAT_RULE, such as mxfp4_floor, is each MX format under each rule."""

from functools import partial

import torch
from torchao.prototype.mx_formats.config import ScaleCalculationMode
from torchao.prototype.mx_formats.mx_tensor import to_mx
from torchao.prototype.mx_formats.nvfp4_tensor import nvfp4_quantize, per_tensor_amax_to_scale
from torchao.quantization.quant_primitives import _choose_scale_float8, _quantize_affine_float8

ELEMENTS = {
    "mxfp4": torch.float4_e2m1fn_x2,
    "mxfp6_e2m3": "fp6_e2m3",
    "mxfp6_e3m2": "fp6_e3m2",
    "mxfp8_e4m3": torch.float8_e4m3fn,
    "mxfp8_e5m2": torch.float8_e5m2,
}
RULES = ["floor", "ceil", "rceil", "even"]

Parts = tuple[torch.Tensor, ...]


def mx(name: str, rule: str, x: torch.Tensor, swizzled: bool = False) -> Parts:
    scales, elements = to_mx(x, ELEMENTS[name], 32, ScaleCalculationMode[rule.upper()], swizzled)
    return elements, scales


def mxfp4_swizzled(x: torch.Tensor) -> Parts:
    return mx("mxfp4", "floor", x, swizzled=True)


def nvfp4(x: torch.Tensor) -> Parts:
    scales, elements = nvfp4_quantize(x)
    return elements, scales


def nvfp4_with_tensor_scale(x: torch.Tensor) -> Parts:
    tensor_scale = per_tensor_amax_to_scale(x.abs().max())
    scales, elements = nvfp4_quantize(x, 16, tensor_scale)
    return elements, scales, tensor_scale


def fp8_e4m3_rows(x: torch.Tensor) -> Parts:
    scales = _choose_scale_float8(x, [1, x.shape[1]])
    return _quantize_affine_float8(x, scales), scales


globals().update({f"{name}_{rule}": partial(mx, name, rule) for name in ELEMENTS for rule in RULES})
