use rug::Float;

use super::{Construction, Exact, Operand, Reference};

pub static XLOGY: Reference = Reference {
    name: "xlogy",
    formula: "x·log y",
    operands: &[Operand::any("x"), Operand::positive("y")],
    real: |operands, precision| xlogy(&operands[0], &operands[1], precision),
    complex: None,
    screen: Some(|operands| screened_xlogy(operands[0], operands[1])),
    hard: Construction::Proportional,
};

const WITH_GRADIENT: &[Operand] = &[Operand::any("g"), Operand::any("x"), Operand::positive("y")];

pub static BACKWARD_X: Reference = Reference {
    name: "xlogy_backward_x",
    formula: "g·log y",
    operands: WITH_GRADIENT,
    real: |operands, precision| match operands {
        [_, x, y] if x.is_zero() && *y <= 0 => Exact::of(precision, 0),
        _ => xlogy(&operands[0], &operands[2], precision),
    },
    complex: None,
    screen: Some(|v| if v[1] == 0.0 && v[2] <= 0.0 { 0.0 } else { screened_xlogy(v[0], v[2]) }),
    hard: Construction::Proportional,
};

pub static BACKWARD_Y: Reference = Reference {
    name: "xlogy_backward_y",
    formula: "g·x/y",
    operands: WITH_GRADIENT,
    real: |v, precision| Exact::ratio(precision, [&v[0], &v[1]], [&v[2], &Float::with_val(1, 1)]),
    complex: None,
    screen: Some(|v| v[0] * v[1] / v[2]),
    hard: Construction::Proportional,
};

fn xlogy(x: &Float, y: &Float, precision: u32) -> Exact {
    if x.is_zero() && !y.is_nan() { Exact::of(precision, 0) } else { Exact::of(precision, y.ln_ref()).times(x) }
}

fn screened_xlogy(x: f64, y: f64) -> f64 {
    if x == 0.0 && !y.is_nan() { 0.0 } else { x * y.ln() }
}
