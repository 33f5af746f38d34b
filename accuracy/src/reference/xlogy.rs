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

fn xlogy(x: &Float, y: &Float, precision: u32) -> Exact {
    if x.is_zero() && !y.is_nan() { Exact::of(precision, 0) } else { Exact::of(precision, y.ln_ref()).times(x) }
}

fn screened_xlogy(x: f64, y: f64) -> f64 {
    if x == 0.0 && !y.is_nan() { 0.0 } else { x * y.ln() }
}
