//! Evaluators that find a value to any precision, or say that they cannot.

pub(crate) mod black_box;
pub mod interval;
pub(crate) mod matrix_exp;
