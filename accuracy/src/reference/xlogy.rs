use rug::Float;

use super::screen::{self, screen};
use super::{Construction, Exact, Operand, Reference, Step};

const WITH_GRADIENT: &[Operand] = &[Operand::any("g"), Operand::any("x"), Operand::positive("y")];
const ABOVE_MINUS_ONE: Operand = Operand::any("y").typically(-0.5, 9.0);
const ONE_PLUS_WITH_GRADIENT: &[Operand] = &[Operand::any("g"), Operand::any("x"), ABOVE_MINUS_ONE];

pub static ALL: &[Reference] = &[
    Reference {
        steps: &[Step { name: "log y", formula: |v, round| v[0] * round(v[1].ln()) }],
        ..Reference::new(
            "xlogy",
            "x·log y",
            &[Operand::any("x"), Operand::positive("y")],
            &|v, precision| times_log(&v[0], &v[1], Exact::of(precision, v[1].ln_ref())),
            screen!(|x, y| screened(x, y, screen::log(y))),
        )
        .hard(Construction::Proportional)
    },
    Reference::new(
        "xlogy_backward_x",
        "g·log y",
        WITH_GRADIENT,
        &|v, precision| match v {
            [_, x, y] if x.is_zero() && *y <= 0 => Exact::of(precision, 0),
            _ => times_log(&v[0], &v[2], Exact::of(precision, v[2].ln_ref())),
        },
        screen!(|g, x, y| if x == 0.0 && y <= 0.0 { 0.0 } else { screened(g, y, screen::log(y)) }),
    )
    .hard(Construction::Proportional),
    Reference::new(
        "xlogy_backward_y",
        "g·x/y",
        WITH_GRADIENT,
        &|v, precision| Exact::ratio(precision, [&v[0], &v[1]], [&v[2], &Float::with_val(1, 1)]),
        screen!(|g, x, y| g * x / y),
    )
    .hard(Construction::Proportional),
    Reference {
        steps: &[Step { name: "log(1 + y)", formula: |v, round| v[0] * round(v[1].ln_1p()) }],
        ..Reference::new(
            "xlog1py",
            "x·log(1 + y)",
            &[Operand::any("x"), ABOVE_MINUS_ONE],
            &|v, precision| times_log(&v[0], &v[1], Exact::of(precision, v[1].ln_1p_ref())),
            screen!(|x, y| screened(x, y, y.ln_1p())),
        )
        .hard(Construction::Proportional)
    },
    Reference::new(
        "xlog1py_backward_x",
        "g·log(1 + y)",
        ONE_PLUS_WITH_GRADIENT,
        &|v, precision| match v {
            [_, x, y] if x.is_zero() && *y <= -1 => Exact::of(precision, 0),
            _ => times_log(&v[0], &v[2], Exact::of(precision, v[2].ln_1p_ref())),
        },
        screen!(|g, x, y| if x == 0.0 && y <= -1.0 { 0.0 } else { screened(g, y, y.ln_1p()) }),
    )
    .hard(Construction::Proportional),
    Reference::new(
        "xlog1py_backward_y",
        "g·x/(1 + y)",
        ONE_PLUS_WITH_GRADIENT,
        &|v, precision| Exact::ratio(precision, [&v[0], &v[1]], [&one_plus(&v[2]), &Float::with_val(1, 1)]),
        screen!(|g, x, y| g * x / (1.0 + y)),
    )
    .hard(Construction::Proportional),
];

/// The exact sum.
fn one_plus(y: &Float) -> Float {
    Float::with_val(y.prec() + y.get_exp().unwrap_or(0).unsigned_abs() + 1, y + 1)
}

/// x times a logarithm of y, but +0 where x is zero and y is not NaN.
fn times_log(x: &Float, y: &Float, log: Exact) -> Exact {
    if x.is_zero() && !y.is_nan() { Exact::of(log.value.prec(), 0) } else { log.times(x) }
}

#[inline]
fn screened(x: f64, y: f64, log: f64) -> f64 {
    if x == 0.0 && !y.is_nan() { 0.0 } else { x * log }
}
