//! The activation functions and their kin. At an infinity each has its limit.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use rug::Float;

use super::enclosure::enclosed;
use crate::exact::interval::Interval;
use crate::number::Enclosed;
use crate::reference::function::{Function, Operand, Step};
use crate::reference::screen::{limited, screen, unless_below};

pub fn all() -> Vec<Function> {
    let exponent = &[Operand::exponent("x")];
    let saturating = &[Operand::saturating("x")];
    vec![
        Function::new(
            "sigmoid",
            "1/(1 + e^−x)",
            exponent,
            |x, precision| between(x, precision, [0.0, 1.0], Interval::sigmoid),
            screen!(|x| sigmoid(x)),
        )
        .with_steps(&[Step {
            name: "e^−x and 1 + e^−x", formula: |v, round| 1.0 / round(1.0 + round((-v[0]).exp()))
        }]),
        Function::new(
            "logit",
            "log(x/(1 − x))",
            &[Operand::positive("x").within(|_| 0.001..1.0).typically(0.0..1.0)],
            logit,
            screen!(|x| if (0.25..1.0).contains(&x) {
                ((2.0 * x - 1.0) / (1.0 - x)).ln_1p()
            } else {
                (x / (1.0 - x)).ln()
            }),
        ),
        Function::new(
            "softplus",
            "log(1 + e^x)",
            exponent,
            |x, precision| between(x, precision, [0.0, f64::INFINITY], softplus),
            screen!(|x| log_add_exp(x, 0.0)),
        )
        .with_steps(&[
            Step { name: "e^x", formula: |v, round| round(v[0].exp()).ln_1p() },
            Step { name: "e^x and 1 + e^x", formula: |v, round| round(1.0 + round(v[0].exp())).ln() },
        ]),
        Function::new(
            "silu",
            "x·sigmoid x",
            exponent,
            |x, precision| gated(x, precision, Interval::sigmoid),
            screen!(|x| times_gate(x, sigmoid(x))),
        )
        .with_steps(&[
            Step { name: "sigmoid x", formula: |v, round| v[0] * round(sigmoid(v[0])) },
            Step { name: "e^−x and 1 + e^−x", formula: |v, round| v[0] / round(1.0 + round((-v[0]).exp())) },
            Step {
                name: "every step of sigmoid x",
                formula: |v, round| v[0] * round(1.0 / round(1.0 + round((-v[0]).exp()))),
            },
        ]),
        Function::new(
            "gelu",
            "x·erfc(−x/√2)/2",
            saturating,
            |x, precision| gated(x, precision, normal_distribution),
            screen!(|x| times_gate(x, screened_normal_distribution(x))),
        )
        .with_steps(&[
            Step {
                name: "the normal distribution",
                formula: |v, round| v[0] * round(screened_normal_distribution(v[0])),
            },
            Step {
                name: "x/√2, erf and 1 + erf",
                formula: |v, round| 0.5 * v[0] * round(1.0 + round(libm::erf(round(v[0] * FRAC_1_SQRT_2)))),
            },
        ]),
        Function::new(
            "gelu_tanh",
            "x·(1 + tanh(√(2/π)·(x + 0.044715·x³)))/2",
            saturating,
            |x, precision| gated(x, precision, approximate_normal_distribution),
            screen!(42, |x| times_gate(x, sigmoid(2.0 * FRAC_2_PI.sqrt() * (x + 0.044715 * x * x * x)))),
        ),
        Function::new(
            "mish",
            "x·tanh(softplus x)",
            exponent,
            |x, precision| gated(x, precision, |x| softplus(x).tanh()),
            screen!(|x| times_gate(x, log_add_exp(x, 0.0).tanh())),
        )
        .with_steps(&[Step {
            name: "softplus x and its tanh",
            formula: |v, round| v[0] * round(round(log_add_exp(v[0], 0.0)).tanh()),
        }]),
        Function::new(
            "elu",
            "x if x > 0, else e^x − 1",
            saturating,
            |x, precision| {
                if x[0] > 0 { Enclosed::of(precision, &x[0]) } else { Enclosed::of(precision, x[0].exp_m1_ref()) }
            },
            screen!(|x| if x > 0.0 { x } else { x.exp_m1() }),
        ),
        Function::new(
            "logaddexp",
            "log(e^x + e^y)",
            &[Operand::saturating("x"), Operand::saturating("y")],
            exact_log_add_exp,
            screen!(42, |x, y| unless_below(x.max(y).abs().min(1.0) / 16.0, log_add_exp(x, y))),
        ),
    ]
}

/// A function with these limits at −∞ and +∞.
fn between(x: &[Float], precision: u32, limits: [f64; 2], formula: impl Fn(&Interval) -> Interval) -> Enclosed {
    match &x[0] {
        x if x.is_nan() => Enclosed::of(precision, x),
        x if x.is_infinite() => Enclosed::of(precision, limits[usize::from(*x > 0)]),
        _ => enclosed(x, precision, |[x]| formula(&x)),
    }
}

/// x times a gate that rises from 0 to 1.
fn gated(x: &[Float], precision: u32, gate: fn(&Interval) -> Interval) -> Enclosed {
    if x[0].is_zero() {
        return Enclosed::of(precision, &x[0]);
    }
    between(x, precision, [-0.0, f64::INFINITY], |x| gate(x) * x)
}

fn softplus(x: &Interval) -> Interval {
    x.logaddexp(&x.constant(0.0))
}

fn normal_distribution(x: &Interval) -> Interval {
    let half = x.constant(0.5);
    (-x * half.sqrt()).erfc() * half
}

/// (1 + tanh u)/2 is the sigmoid of 2u, which does not cancel.
fn approximate_normal_distribution(x: &Interval) -> Interval {
    let scale = (x.constant(8.0) / Interval::pi(x.precision())).sqrt();
    (scale * (x.constant(44_715.0) / x.constant(1e6) * x.square() * x + x)).sigmoid()
}

fn logit(x: &[Float], precision: u32) -> Enclosed {
    if x[0] > 0 && x[0] < 1 {
        return enclosed(x, precision, |[x]| (&x / (x.constant(1.0) - &x)).log());
    }
    Enclosed::of(
        precision,
        if x[0] == 0 {
            f64::NEG_INFINITY
        } else if x[0] == 1 {
            f64::INFINITY
        } else {
            f64::NAN
        },
    )
}

fn exact_log_add_exp(operands: &[Float], precision: u32) -> Enclosed {
    enclosed(operands, precision, |[x, y]| x.logaddexp(&y))
}

/// erfc z falls as e^(−z²), so it would magnify the rounding of z.
fn screened_normal_distribution(x: f64) -> f64 {
    let z = -x * FRAC_1_SQRT_2;
    let correction = if (0.0..27.0).contains(&z) { z.mul_add(z, -0.5 * x * x) } else { 0.0 };
    0.5 * libm::erfc(z) * (1.0 + correction)
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-limited(x, 500.0)).exp())
}

fn log_add_exp(x: f64, y: f64) -> f64 {
    x.max(y) + if x == y { 2_f64.ln() } else { (-limited(x - y, 500.0).abs()).exp().ln_1p() }
}

fn times_gate(x: f64, gate: f64) -> f64 {
    if x == f64::NEG_INFINITY { -0.0 } else { x * gate }
}
