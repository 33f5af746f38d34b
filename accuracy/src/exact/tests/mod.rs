//! The two evaluators against each other, against known values and against difference quotients.

mod movement;
mod points;
mod tensors;

use rug::Float;

use super::{Formula, Parameters, PointFormula};
use crate::number::{DType, Enclosed, Format};

pub fn parse(text: &str) -> Formula {
    Formula::parse(text, &Parameters::default()).unwrap()
}

pub fn floats(values: &[f64]) -> Vec<Float> {
    values.iter().map(|&value| Float::with_val(53, value)).collect()
}

pub fn decided(formula: &Formula, operands: &[f64], dtype: DType) -> Enclosed {
    PointFormula::new(formula).unwrap().decide(&floats(operands), Format::of(dtype))
}

/// The exact value, rounded to f64.
pub fn value_at(formula: &Formula, operands: &[f64]) -> f64 {
    let exact = decided(formula, operands, DType::F64);
    assert!(exact.is_known, "{formula} at {operands:?}");
    exact.value.to_f64()
}
