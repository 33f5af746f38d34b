//! How far a result is from its reference.

pub(crate) mod allowance;
mod cases;
pub(crate) mod histogram;
mod judging;
pub(crate) mod normwise;
mod oracle;
mod regional;
mod sample;
pub(crate) mod tensor;
mod ulp;

pub(crate) use oracle::{Oracle, overflow_of};
pub(crate) use regional::{Figures, Regional};
pub(crate) use sample::{Point, Sample};
pub(crate) use ulp::Score;
