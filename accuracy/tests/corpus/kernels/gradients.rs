//! Gradients, in the closed forms that kernels use. The first operand is the gradient of the result.

use std::f32::consts::FRAC_1_SQRT_2;

use super::Cause::*;
use super::activations::{CUBIC, TANH_SCALE, silu, tanh_argument};
use super::attention::heads;
use super::norms::{inverse_root, mean_square};
use super::numerics::*;
use super::products::matmul;
use super::softmax::softmax;
use super::tensor::{map, zip};
use super::*;

/// 1/√(2π).
const DENSITY_AT_ZERO: f32 = 0.398_942_3;

pub static DESIGNS: &[Design] = &[
    sound("gelu_backward", "distribution and density", ALL, |_, t| chain(t, &gelu_slope)),
    faulty("gelu_backward", "the tanh form", ALL, Other("gelu_tanh"), |_, t| chain(t, &|x| gelu_tanh_slope(x, 3.0))),
    faulty("gelu_backward", "slope stored", HALVES, Narrow, |d, t| chain(t, &|x| d.round(gelu_slope(x)))),
    sound("gelu_tanh_backward", "1 − tanh²", ALL, |_, t| chain(t, &|x| gelu_tanh_slope(x, 3.0))),
    faulty("gelu_tanh_backward", "the cube's 3 left out", ALL, Unnamed, |_, t| chain(t, &|x| gelu_tanh_slope(x, 1.0))),
    sound("silu_backward", "from the sigmoid", ALL, |_, t| chain(t, &silu_slope)),
    sound("silu_backward", "from the result", ALL, |_, t| chain(t, &|x| sigmoid(x) + silu(x) * (1.0 - sigmoid(x)))),
    faulty("silu_backward", "one term left out, which leaves softplus's", ALL, Other("softplus"), |_, t| {
        chain(t, &sigmoid)
    }),
    sound("sigmoid_backward", "s·(1 − s)", ALL, |_, t| chain(t, &|x| sigmoid(x) * (1.0 - sigmoid(x)))),
    faulty("sigmoid_backward", "by steps that overflow", ALL, WrongSpecial, |_, t| {
        chain(t, &|x| exp(-x) * (sigmoid(x) * sigmoid(x)))
    }),
    sound("tanh_backward", "1 − tanh²", ALL, |_, t| chain(t, &|x| 1.0 - libm::tanhf(x) * libm::tanhf(x))),
    faulty("tanh_backward", "tanh² − 1", ALL, WrongSign, |_, t| {
        chain(t, &|x| libm::tanhf(x) * libm::tanhf(x) - 1.0)
    }),
    sound("swiglu_backward_x", "closed form", ALL, |_, t| chain(t, &silu_slope).zip(&t[2], &|slope, y| slope * y)),
    sound("softmax_backward", "serial", ALL, |_, t| softmax_backward(t, &plain_dot)),
    sound("softmax_backward", "a warp", ALL, |_, t| softmax_backward(t, &|g, p| warp(&products(g, p)))),
    faulty("softmax_backward", "narrow accumulator", HALVES, Narrow, |d, t| {
        softmax_backward(t, &|g, p| serial_in(d, &products(g, p)))
    }),
    faulty("softmax_backward", "only the diagonal", ALL, Unnamed, |_, t| {
        t[1].by_row(&|index, x| zip(t[0].row(index), &softmax(x, &warp), &|g, p| g * p * (1.0 - p)))
    }),
    sound("log_softmax_backward", "closed form", ALL, |_, t| {
        t[1].by_row(&|index, x| {
            let total = warp(t[0].row(index));
            zip(t[0].row(index), &softmax(x, &warp), &|g, p| g - p * total)
        })
    }),
    sound("cross_entropy_backward", "softmax less one", ALL, |_, t| cross_entropy_backward(t, 1.0)),
    faulty("cross_entropy_backward", "divided by the batch", ALL, Scale(""), |_, t| {
        cross_entropy_backward(t, 1.0 / t[1].row_count() as f32)
    }),
    sound("rms_norm_backward_x", "closed form", ALL, |_, t| norm_backward(t, false, &|g, y| mean(&products(g, y)))),
    faulty("rms_norm_backward_x", "factor taken as constant", ALL, Unnamed, |_, t| {
        norm_backward(t, false, &|_, _| 0.0)
    }),
    sound("layer_norm_backward_x", "closed form", ALL, |_, t| norm_backward(t, true, &|g, y| mean(&products(g, y)))),
    faulty("layer_norm_backward_x", "truncating store", HALVES, Truncation, |d, t| {
        norm_backward(t, true, &|g, y| mean(&products(g, y))).truncated(d)
    }),
    sound("rms_norm_backward_w", "serial over rows", ALL, |_, t| weight_gradient(t, &serial)),
    faulty("rms_norm_backward_w", "narrow atomics", HALVES, Narrow, |d, t| weight_gradient(t, &|x| serial_in(d, x))),
    sound("matmul_backward_a", "serial", ALL, |_, t| matmul(&t[0], &t[2].transposed(), &plain_dot)),
    faulty("matmul_backward_a", "tf32", F32, NarrowAs("tf32"), |_, t| {
        matmul(&t[0].map(&cut_to_tf32), &t[2].transposed().map(&cut_to_tf32), &plain_dot)
    }),
    sound("attention_backward_v", "weights computed again", ALL, |d, t| attention_backward(d, t, Of::Values)),
    sound("attention_backward_q", "weights computed again", ALL, |d, t| attention_backward(d, t, Of::Queries)),
    faulty("attention_backward_q", "scale left out", ALL, Scale(""), |d, t| {
        attention_backward(d, t, Of::Queries).map(&|value| value * (t[1].width() as f32).sqrt())
    }),
];

fn mean(x: &[f32]) -> f32 {
    warp(x) / x.len() as f32
}

fn chain(operands: &[Tensor], slope: &dyn Fn(f32) -> f32) -> Tensor {
    operands[0].zip(&operands[1], &|g, x| g * slope(x))
}

fn gelu_slope(x: f32) -> f32 {
    0.5 * (1.0 + libm::erff(x * FRAC_1_SQRT_2)) + x * DENSITY_AT_ZERO * exp(-0.5 * x * x)
}

fn gelu_tanh_slope(x: f32, power: f32) -> f32 {
    let tanh = libm::tanhf(tanh_argument(x));
    0.5 * (1.0 + tanh) + 0.5 * x * (1.0 - tanh * tanh) * TANH_SCALE * (1.0 + power * CUBIC * x * x)
}

fn silu_slope(x: f32) -> f32 {
    sigmoid(x) * (1.0 + x * (1.0 - sigmoid(x)))
}

fn through_softmax(g: &[f32], weights: &[f32], dot: Dot) -> Vec<f32> {
    let along = dot(g, weights);
    zip(g, weights, &|g, p| p * (g - along))
}

fn softmax_backward(operands: &[Tensor], dot: Dot) -> Tensor {
    operands[1].by_row(&|index, x| through_softmax(operands[0].row(index), &softmax(x, &warp), dot))
}

fn cross_entropy_backward(operands: &[Tensor], factor: f32) -> Tensor {
    operands[1].by_row(&|index, x| {
        let mut slopes = softmax(x, &warp);
        slopes[operands[2].values[index] as usize] -= 1.0;
        map(&slopes, &|slope| slope * operands[0].values[index] * factor)
    })
}

/// `projection` is the mean product of the weighted gradient and the normalised row.
fn norm_backward(operands: &[Tensor], is_centred: bool, projection: Dot) -> Tensor {
    let centred = |x: &[f32]| {
        let centre = if is_centred { mean(x) } else { 0.0 };
        map(x, &|x| x - centre)
    };
    operands[1].by_row(&|index, x| {
        let (x, g) = (centred(x), products(operands[0].row(index), &operands[2].values));
        let factor = inverse_root(mean_square(&warp, &x));
        let normalised = map(&x, &|x| x * factor);
        let along = projection(&g, &normalised);
        zip(&centred(&g), &normalised, &|g, y| (g - y * along) * factor)
    })
}

fn weight_gradient(operands: &[Tensor], sum: Sum) -> Tensor {
    let terms = operands[1].by_row(&|index, x| {
        let factor = inverse_root(mean_square(&warp, x));
        zip(operands[0].row(index), x, &|g, x| g * (x * factor))
    });
    Tensor { shape: vec![terms.width()], values: terms.transposed().reduce(sum).values }
}

enum Of {
    Queries,
    Values,
}

/// The weights round to the dtype before their product with the gradient, as they may in the forward pass.
fn attention_backward(dtype: Float, operands: &[Tensor], of: Of) -> Tensor {
    let [g, q, k, v] = [0, 1, 2, 3].map(|operand| heads(&operands[operand]));
    let scale = 1.0 / (operands[1].width() as f32).sqrt();
    let of_head = |head: usize| {
        let scores = matmul(&q[head], &k[head].transposed(), &plain_dot).map(&|score| score * scale);
        let weights = scores.rows(&|row| softmax(row, &warp));
        if let Of::Values = of {
            return matmul(&weights.map(&|weight| dtype.round(weight)).transposed(), &g[head], &plain_dot).values;
        }
        let of_weights = matmul(&g[head], &v[head].transposed(), &plain_dot);
        let of_scores = of_weights.by_row(&|index, row| through_softmax(row, weights.row(index), &plain_dot));
        matmul(&of_scores, &k[head], &plain_dot).map(&|value| value * scale).values
    };
    let shape = operands[if let Of::Values = of { 3 } else { 1 }].shape.clone();
    Tensor { shape, values: (0..q.len()).flat_map(of_head).collect() }
}
