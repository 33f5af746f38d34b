"""Sound and faulty kernels get the same verdict from a name, from PyTorch's function and from JAX's."""

import math
from functools import partial

import jax
import jax.numpy as jnp
import pytest
import torch
from torch.nn import functional as F

import ulplab

TILE = 64


def in_f32(kernel):
    """With one rounding, at the end."""
    return lambda *inputs: kernel(*(x.float() if x.is_floating_point() else x for x in inputs)).to(inputs[0].dtype)


def jax_in_f32(function):
    def wide(x):
        return x.astype("float32") if jnp.issubdtype(x.dtype, jnp.floating) else x

    return lambda *inputs: function(*map(wide, inputs)).astype(inputs[0].dtype)


def tiled_sum(x, accumulator=torch.float32):
    total = torch.zeros_like(x[..., 0], dtype=accumulator)
    for tile in x.split(TILE // 8, -1):
        total = (total + tile.sum(-1)).to(accumulator)
    return total.float()


def softmax_in_base_two(x):
    p = torch.exp2(x * math.log2(math.e) - x.amax(-1, keepdim=True) * math.log2(math.e))
    return p * (1 / p.sum(-1, keepdim=True))


def softmax_with(x, total):
    p = (x - x.amax(-1, keepdim=True)).exp()
    return p / total(p)[..., None]


def rms_norm(x, w, eps=1e-5, count=None):
    return x * torch.rsqrt((x * x).sum(-1, keepdim=True) / (count or x.shape[-1]) + eps) * w


def layer_norm(x, w, b, correction=0):
    return (x - x.mean(-1, keepdim=True)) / (x.var(-1, correction=correction, keepdim=True) + 1e-5).sqrt() * w + b


def one_pass_layer_norm(x, w, b):
    mean = x.mean(-1, keepdim=True)
    return (x - mean) * torch.rsqrt(((x * x).mean(-1, keepdim=True) - mean * mean).clamp(min=0) + 1e-5) * w + b


def split_product(a, b, partial_sums=torch.float32):
    parts = zip(a.split(TILE, -1), b.split(TILE, 0), strict=True)
    return sum((left @ right).to(partial_sums).float() for left, right in parts)


def online_attention(q, k, v, rescales=True, scale=None):
    top, total, result = torch.full_like(q[..., :1].float(), -math.inf), 0, 0
    for keys, values in zip(k.split(16, -2), v.split(16, -2), strict=True):
        scores = q.float() @ keys.float().mT * (scale or q.shape[-1] ** -0.5)
        new = torch.maximum(top, scores.amax(-1, keepdim=True))
        p, shrink, top = (scores - new).exp(), (top - new).exp(), new
        total = total * shrink + p.sum(-1, keepdim=True)
        result = result * (shrink if rescales else 1) + p.to(v.dtype).float() @ values.float()
    return (result / total).to(q.dtype)


def jax_attention(q, k, v):
    scores = jnp.einsum("hqd,hkd->hqk", q, k, preferred_element_type="float32") / math.sqrt(q.shape[-1])
    return jnp.matmul(jax.nn.softmax(scores).astype(v.dtype), v, preferred_element_type="float32").astype(q.dtype)


def rope(x, cos, sin, sign=-1):
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat([sign * second, first], -1) * sin


def jax_rope(x, cos, sin):
    first, second = jnp.split(x, 2, -1)
    return x * cos + jnp.concatenate([-second, first], -1) * sin


def cross_entropy(x, target, width=None):
    return x[:, :width].logsumexp(-1) - x.gather(-1, target[:, None])[:, 0]


def jax_cross_entropy(x, target):
    return -jnp.take_along_axis(jax.nn.log_softmax(x), target[:, None], -1)


def jax_layer_norm(x, w, b):
    return (x - x.mean(-1, keepdims=True)) * jax.lax.rsqrt(x.var(-1, keepdims=True) + 1e-5) * w + b


def truncated(kernel):
    def cut(*inputs):
        exact = kernel(*(x.double() for x in inputs))
        nearest = exact.to(inputs[0].dtype)
        return torch.where(nearest.abs() > exact.abs(), nearest.nextafter(torch.zeros_like(nearest)), nearest)

    return cut


def normal(*shapes, scale=1, offset=0):
    return lambda dtype: [(torch.randn(shape) * scale + offset).to(dtype) for shape in shapes]


ROWS, ROW, HEADS = (16, 523), (523,), (2, 40, 32)
ALL, NARROW, F32 = (torch.bfloat16, torch.float16, torch.float32), (torch.bfloat16, torch.float16), (torch.float32,)

# The name, its inputs, the references of PyTorch and JAX, the sound kernels, and the faulty ones with their dtypes.
CORPUS = [
    (
        "sum",
        normal(ROWS, offset=1),
        lambda x: x.sum(-1),
        lambda x: x.sum(-1),
        [in_f32(tiled_sum), in_f32(lambda x: x.cumsum(-1)[:, -1])],
        [(in_f32(partial(tiled_sum, accumulator=torch.bfloat16)), ALL), (lambda x: x[:, :512].sum(-1), ALL)],
    ),
    (
        "softmax",
        normal(ROWS, scale=3),
        lambda x: x.softmax(-1),
        jax_in_f32(jax.nn.softmax),
        [in_f32(softmax_in_base_two), in_f32(partial(softmax_with, total=tiled_sum))],
        [
            (in_f32(partial(softmax_with, total=partial(tiled_sum, accumulator=torch.bfloat16))), ALL),
            (in_f32(partial(softmax_with, total=lambda p: p[:, :512].sum(-1))), ALL),
            (partial(softmax_with, total=lambda p: p.sum(-1)), NARROW),
        ],
    ),
    (
        "rms_norm",
        normal(ROWS, ROW, scale=0.05),
        lambda x, w: F.rms_norm(x, w.shape, w, 1e-5),
        jax_in_f32(lambda x, w: x * jax.lax.rsqrt(jnp.square(x).mean(-1, keepdims=True) + 1e-5) * w),
        [in_f32(rms_norm), in_f32(lambda x, w: x * w / (x.square().mean(-1, keepdim=True) + 1e-5).sqrt())],
        [
            (in_f32(partial(rms_norm, eps=1e-6)), ALL),
            (in_f32(partial(rms_norm, count=522)), ALL),
            (rms_norm, NARROW),
            (truncated(rms_norm), NARROW),
        ],
    ),
    (
        "layer_norm",
        normal(ROWS, ROW, ROW),
        lambda x, w, b: F.layer_norm(x, w.shape, w, b),
        jax_in_f32(jax_layer_norm),
        [in_f32(layer_norm), in_f32(one_pass_layer_norm)],
        [(in_f32(partial(layer_norm, correction=1)), ALL), (layer_norm, NARROW)],
    ),
    (
        "layer_norm",
        lambda dtype: [*normal(ROWS, offset=1000)(dtype), *normal(ROW, ROW)(dtype)],
        lambda x, w, b: F.layer_norm(x, w.shape, w, b),
        jax_in_f32(jax_layer_norm),
        [in_f32(layer_norm)],
        [(in_f32(one_pass_layer_norm), F32)],
    ),
    (
        "matmul",
        normal((24, 523), (523, 20)),
        torch.matmul,
        jnp.matmul,
        [in_f32(split_product), in_f32(lambda a, b: (a[..., None] * b).sum(1))],
        [
            (in_f32(partial(split_product, partial_sums=torch.bfloat16)), ALL),
            (lambda a, b: a[:, :520] @ b[:520], ALL),
            (lambda a, b: a.half().float() @ b.half().float(), F32),
        ],
    ),
    (
        "attention",
        normal(HEADS, HEADS, HEADS),
        F.scaled_dot_product_attention,
        jax_attention,
        [online_attention, lambda *inputs: F.scaled_dot_product_attention(*(x[None] for x in inputs))[0]],
        [(partial(online_attention, rescales=False), ALL), (partial(online_attention, scale=31**-0.5), ALL)],
    ),
    (
        "geglu",
        normal(ROWS, ROWS, scale=2),
        in_f32(lambda x, y: F.gelu(x) * y),
        jax_in_f32(lambda x, y: x * (1 + jax.lax.erf(x / math.sqrt(2))) / 2 * y),
        [in_f32(lambda x, y: x * y * torch.special.ndtr(x))],
        [(in_f32(lambda x, y: F.gelu(x, approximate="tanh") * y), ALL), (lambda x, y: F.gelu(x) * y, NARROW)],
    ),
    (
        "rope",
        normal(HEADS, HEADS[1:], HEADS[1:]),
        in_f32(rope),
        jax_in_f32(jax_rope),
        [lambda x, cos, sin: rope(x.double(), cos, sin).float().to(x.dtype)],
        [(in_f32(partial(rope, sign=1)), ALL), (rope, NARROW)],
    ),
    (
        "cross_entropy",
        lambda dtype: [*normal(ROWS, scale=3)(dtype), torch.randint(523, (16,), dtype=torch.int32).long()],
        in_f32(partial(F.cross_entropy, reduction="none")),
        jax_in_f32(jax_cross_entropy),
        [in_f32(cross_entropy)],
        [(in_f32(partial(cross_entropy, width=512)), ALL)],
    ),
]


def as_jax(tensor):
    dtype = str(tensor.dtype).removeprefix("torch.").replace("int64", "int32")
    return jnp.asarray(tensor.double().numpy().astype(dtype))


@pytest.mark.parametrize("dtype", ALL, ids=str)
@pytest.mark.parametrize("family", CORPUS, ids=lambda family: family[0])
def test_every_kind_of_reference_gives_the_same_verdict(family, dtype):
    name, draw, of_torch, of_jax, sound, faulty = family
    inputs = draw(dtype)
    references = [(name, inputs), (of_torch, inputs), (of_jax, list(map(as_jax, inputs)))]
    kernels = [(kernel, True) for kernel in sound] + [(kernel, False) for kernel, dtypes in faulty if dtype in dtypes]
    for place, (kernel, is_sound) in enumerate(kernels):
        judgements = [ulplab.judge(kernel(*inputs), reference, tuple(own)) for reference, own in references]
        verdicts = [judgement.passed if is_sound else judgement.grade == "beyond_rounding" for judgement in judgements]
        assert verdicts == [True] * 3, f"kernel {place}: {judgements}"
