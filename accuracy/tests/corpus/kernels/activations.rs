//! Activations, and the gated units made of them.

use std::f32::consts::FRAC_1_SQRT_2;

use super::Cause::*;
use super::numerics::*;
use super::*;

/// √(2/π).
pub const TANH_SCALE: f32 = 0.797_884_6;
pub const CUBIC: f32 = 0.044_715;
const QUICK_GELU: &str = "x * sigmoid(1.702 * x)";

pub static DESIGNS: &[Design] = &[
    sound("gelu(x)", "1 + erf", ALL, |_, t| t[0].map(&gelu)),
    sound("gelu(x)", "erfc", ALL, |_, t| t[0].map(&|x| 0.5 * x * libm::erfcf(-x * FRAC_1_SQRT_2))),
    faulty("gelu(x)", "the tanh form", ALL, Other("gelu_tanh"), |_, t| t[0].map(&gelu_tanh)),
    faulty("gelu(x)", "the sigmoid form", ALL, Other("1.702"), |_, t| t[0].map(&|x| x * sigmoid(1.702 * x))),
    faulty("gelu(x)", "truncating store", HALVES, Truncation, |d, t| t[0].map(&gelu).truncated(d)),
    faulty("gelu(x)", "narrow steps", HALVES, Narrow, |d, t| {
        t[0].map(&|x| 0.5 * x * d.round(1.0 + d.round(libm::erff(d.round(x * FRAC_1_SQRT_2)))))
    }),
    sound("gelu_tanh(x)", "1 + tanh", ALL, |_, t| t[0].map(&gelu_tanh)),
    sound("gelu_tanh(x)", "a sigmoid", ALL, |_, t| t[0].map(&|x| x * sigmoid(2.0 * tanh_argument(x)))),
    faulty("gelu_tanh(x)", "the erf form", ALL, Other("gelu"), |_, t| t[0].map(&gelu)),
    faulty("gelu_tanh(x)", "tanh as a quotient that overflows", ALL, WrongSpecial, |_, t| {
        t[0].map(&|x| {
            let power = exp(2.0 * tanh_argument(x));
            0.5 * x * (1.0 + (power - 1.0) / (power + 1.0))
        })
    }),
    sound("silu(x)", "a quotient", ALL, |_, t| t[0].map(&silu)),
    sound("silu(x)", "base 2", ALL, |_, t| t[0].map(&|x| x * (1.0 / (1.0 + exp_in_base_2(-x))))),
    faulty("silu(x)", "narrow sigmoid", HALVES, Narrow, |d, t| t[0].map(&|x| x * d.round(sigmoid(x)))),
    faulty("silu(x)", "x itself above 8", F32, Unnamed, |_, t| t[0].map(&|x| if x > 8.0 { x } else { silu(x) })),
    faulty("silu(x)", "e^x/(1 + e^x)", ALL, WrongSpecial, |_, t| t[0].map(&|x| x * (exp(x) / (1.0 + exp(x))))),
    sound(QUICK_GELU, "as written", ALL, |_, t| t[0].map(&|x| x * sigmoid(1.702 * x))),
    faulty(QUICK_GELU, "narrow constant", HALVES, Narrow, |d, t| t[0].map(&|x| x * sigmoid(d.round(1.702) * x))),
    sound("swiglu", "a quotient", ALL, |_, t| swiglu(t)),
    sound("swiglu", "base 2, product first", ALL, |_, t| t[0].zip(&t[1], &|x, y| x * y / (1.0 + exp_in_base_2(-x)))),
    faulty("swiglu", "silu stored", HALVES, Narrow, |d, t| t[0].zip(&t[1], &|x, y| d.round(silu(x)) * y)),
    faulty("swiglu", "silu in bf16", F32, NarrowAs("bf16"), |_, t| {
        t[0].zip(&t[1], &|x, y| Float::BF16.round(silu(x)) * y)
    }),
    faulty("swiglu", "operands swapped", ALL, Other("swapped"), |_, t| t[0].zip(&t[1], &|x, y| silu(y) * x)),
    faulty("swiglu", "a sigmoid for silu", ALL, Other("sigmoid"), |_, t| t[0].zip(&t[1], &|x, y| sigmoid(x) * y)),
    faulty("swiglu", "tail not stored", ALL, Region, |_, t| swiglu(t).without_tail(16)),
    faulty("swiglu", "padded stride", ALL, Batch, |_, t| swiglu(&[t[0].clone(), t[1].with_padded_stride(8)])),
    faulty("swiglu", "truncating store", BF16, Truncation, |d, t| swiglu(t).truncated(d)),
    sound("geglu", "1 + erf", ALL, |_, t| t[0].zip(&t[1], &|x, y| gelu(x) * y)),
    faulty("geglu", "the tanh form", ALL, Other("gelu_tanh"), |_, t| t[0].zip(&t[1], &|x, y| gelu_tanh(x) * y)),
    faulty("geglu", "the half left out", ALL, Scale("2"), |_, t| t[0].zip(&t[1], &|x, y| 2.0 * gelu(x) * y)),
];

pub fn gelu(x: f32) -> f32 {
    0.5 * x * (1.0 + libm::erff(x * FRAC_1_SQRT_2))
}

pub fn tanh_argument(x: f32) -> f32 {
    TANH_SCALE * (x + CUBIC * x * x * x)
}

fn gelu_tanh(x: f32) -> f32 {
    0.5 * x * (1.0 + libm::tanhf(tanh_argument(x)))
}

pub fn silu(x: f32) -> f32 {
    x / (1.0 + exp(-x))
}

fn swiglu(operands: &[Tensor]) -> Tensor {
    operands[0].zip(&operands[1], &|x, y| silu(x) * y)
}
