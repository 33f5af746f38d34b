"""Softmax, normalisations and the negative log-likelihood, with their gradients."""

import math
from collections.abc import Sequence

import numpy as np

from ...indexing import gather, take
from ...reductions import over, position, reduced, summed_to
from ...value import Shape, Value, apply, broadcast, number, scaled, table, where
from ...views import along, fitted, reshape, resized
from .call import Call, rule


@rule("_softmax _log_softmax")
def _softmax(call: Call, x: Value, dim: int, widens: bool) -> Value:
    return over(call.name[1:], x, [dim], x.shape)


@rule("_safe_softmax")
def _safe_softmax(call: Call, x: Value, dim: int, dtype: object) -> Value:
    return where(apply("==", reduced("amax", x, [dim]), -math.inf), 0, over("softmax", x, [dim], x.shape))


@rule("_softmax_backward_data")
def _softmax_backward(call: Call, g: Value, y: Value, dim: int, dtype: object) -> Value:
    return y * (g - reduced("sum", g * y, [dim]))


@rule("_log_softmax_backward_data")
def _log_softmax_backward(call: Call, g: Value, y: Value, dim: int, dtype: object) -> Value:
    return g - apply("exp", y) * reduced("sum", g, [dim])


def _statistics(x: Value, axes: Sequence[int], eps: float) -> tuple[Value, Value]:
    return reduced("mean", x, axes), apply("rsqrt", reduced("var", x, axes, 0) + eps)


def _affine(x: Value, weight: Value | None, bias: Value | None = None) -> Value:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def _by_channel(value: Value | None, x: Value) -> Value | None:
    return None if value is None else along(value, 1, x.rank)


def _through_statistics(g: Value, normalised: Value, scale: Value, axes: Sequence[int]) -> Value:
    """The gradient of (x − mean) · scale."""
    return scale * (g - reduced("mean", g, axes) - normalised * reduced("mean", g * normalised, axes))


@rule("native_layer_norm")
def _layer_norm(call: Call, x: Value, shape: Shape, w: Value | None, b: Value | None, eps: float) -> Sequence[Value]:
    mean, scale = _statistics(x, range(-len(shape), 0), eps)
    return _affine((x - mean) * scale, w, b), mean, scale


@rule("native_layer_norm_backward")
def _layer_norm_backward(
    call: Call, g: Value, x: Value, shape: Shape, mean: Value, scale: Value, w: Value | None, *_: object
) -> Sequence[Value]:
    normalised = (x - mean) * scale
    of_x = _through_statistics(_affine(g, w), normalised, scale, range(-len(shape), 0))
    return of_x, summed_to(g * normalised, tuple(shape)), summed_to(g, tuple(shape))


@rule("native_group_norm")
def _group_norm(
    call: Call,
    x: Value,
    w: Value | None,
    b: Value | None,
    batch: int,
    channels: int,
    area: int,
    groups: int,
    eps: float,
) -> Sequence[Value]:
    grouped = reshape(x, [batch, groups, channels // groups * area])
    mean, scale = _statistics(grouped, [-1], eps)
    return _affine(reshape((grouped - mean) * scale, x.shape), _by_channel(w, x), _by_channel(b, x)), mean, scale


@rule("native_group_norm_backward")
def _group_norm_backward(
    call: Call, g: Value, x: Value, mean: Value, scale: Value, w: Value | None, *_: object
) -> Sequence[Value]:
    grouped = (*mean.shape, math.prod(x.shape[1:]) // mean.shape[1])
    mean, scale = (reshape(value, (*value.shape, 1)) for value in (mean, scale))
    normalised, others = (reshape(x, grouped) - mean) * scale, [0, *range(2, x.rank)]
    of_x = _through_statistics(reshape(_affine(g, _by_channel(w, x)), grouped), normalised, scale, [-1])
    return of_x, reduced("sum", g * reshape(normalised, x.shape), others), reduced("sum", g, others)


@rule("native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_no_training")
def _batch_norm(call: Call, x: Value, w: Value | None, b: Value | None, *rest: Value) -> Sequence[Value]:
    w, b, eps = _by_channel(w, x), _by_channel(b, x), call.arguments["eps"]
    if call.arguments.get("training"):
        mean, scale = _statistics(x, [0, *range(2, x.rank)], eps)
        return _affine((x - mean) * scale, w, b), mean, scale
    mean, scale = along(rest[0], 1, x.rank), apply("rsqrt", along(rest[1], 1, x.rank) + eps)
    # Kernels fold the statistics into one product and one sum.
    slope = _affine(scale, w)
    return x * slope + _affine(-mean, slope, b), mean, scale


@rule("native_batch_norm_backward")
def _batch_norm_backward(
    call: Call, g: Value, x: Value, w: Value | None, mean: Value, variance: Value, *rest: Value
) -> Sequence[Value]:
    is_training, others = call.arguments["train"], [0, *range(2, x.rank)]
    mean, scale = rest[:2] if is_training else (mean, apply("rsqrt", variance + call.arguments["eps"]))
    mean, scale = along(mean, 1, x.rank), along(scale, 1, x.rank)
    normalised, slope = (x - mean) * scale, _affine(scale, _by_channel(w, x))
    of_x = _through_statistics(g, normalised, slope, others) if is_training else g * slope
    return of_x, reduced("sum", g * normalised, others), reduced("sum", g, others)


_NONE, _MEAN = 0, 1


def _targets(call: Call, x: Value, target: Value, weight: Value | None) -> tuple[int, np.ndarray, Value, Value]:
    """The axis of the classes, and in the rank of x each target, whether it counts, and its weight."""
    axis = min(1, x.rank - 1)
    classes = call.known(target).reshape(resized(x.shape, axis, 1))
    counts = classes != call.arguments["ignore_index"]
    classes = np.where(counts, classes, 0)
    return axis, classes, table(counts, "mask"), number(1) if weight is None else take(weight, classes, 0)


@rule("nll_loss_forward nll_loss2d_forward")
def _likelihood(call: Call, x: Value, target: Value, w: Value | None, reduction: int, _: int) -> Sequence[Value]:
    axis, classes, counts, weights = _targets(call, x, target, w)
    losses = where(counts, -scaled(gather(x, classes, axis), weights), 0)
    total = reduced("sum", broadcast(where(counts, weights, 0), classes.shape), range(x.rank))
    if reduction == _NONE:
        return losses, total if x.rank == 1 else number(0)
    loss = reduced("sum", losses, range(x.rank))
    return loss / total if reduction == _MEAN else loss, total


@rule("nll_loss_backward nll_loss2d_backward")
def _likelihood_backward(
    call: Call, g: Value, x: Value, target: Value, w: Value | None, reduction: int, _: int, total: Value
) -> Value:
    axis, classes, counts, weights = _targets(call, x, target, w)
    g = fitted(g / total if reduction == _MEAN else g, classes.shape)
    is_target = apply("==", position(x, axis), table(classes, "target"))
    return where(is_target, where(counts, -scaled(g, weights), 0), 0)
