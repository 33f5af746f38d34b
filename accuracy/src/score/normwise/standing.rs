//! Whether the roundings of a stable method explain the error of one matrix.
//!
//! Such a method gives the exact result for a matrix that is a few times n roundings of its steps away from A. The
//! condition number turns that into an error of the result.

use super::{Scored, score};
use crate::array::Array;
use crate::error::Result;
use crate::exact::Precision;
use crate::number::{Format, two_to};
use crate::score::oracle::Terms;

/// The roundings that are allowed for each row of the matrix.
const ROUNDINGS_PER_ROW: f64 = 16.0;
/// The result's own rounding, in u, with room for the parts of complex entries.
const LAST_ROUNDING: f64 = 1.05;

pub struct Standing {
    pub is_beyond: bool,
    /// Whether a matrix of zeros would be beyond rounding.
    pub rejects_zero: bool,
    pub step_bits: Option<u32>,
}

impl Standing {
    pub fn new(operands: &[Array], result: &Array, scored: &Scored, terms: Terms) -> Result<Self> {
        let steps = terms.steps.unwrap_or(Precision::usual_for(result.dtype().part()));
        let error = match scored.error {
            Ok(Some(error)) => error,
            Ok(None) => return Ok(Self { is_beyond: false, rejects_zero: true, step_bits: Some(steps.bits()) }),
            Err(_) => return Ok(Self { is_beyond: true, rejects_zero: true, step_bits: None }),
        };
        let per_u = two_to(Format::of(result.dtype()).precision as i32);
        let reach = |condition: f64| ROUNDINGS_PER_ROW * result.shape()[0] as f64 * condition * steps.unit() * per_u;
        // No condition number is below the norm, so a small error needs no estimate of it.
        let (least, excess) = (reach(scored.norm.max(1.0)), error - LAST_ROUNDING);
        let condition = match scored.condition {
            _ if excess <= least => None,
            None => score(operands, result, terms.overflow, true)?.condition,
            known => known,
        };
        let reach = condition.map_or(least, reach).max(least);
        let lost = (excess / reach).log2().ceil().max(0.0);
        let step_bits = Some((f64::from(steps.bits()) - lost) as u32).filter(|&bits| bits > 0);
        Ok(Self { is_beyond: excess > reach, rejects_zero: reach + LAST_ROUNDING < per_u, step_bits })
    }
}
