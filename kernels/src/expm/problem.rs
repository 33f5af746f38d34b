//! What a batch asks of any back end: its real matrices, the precision to work in, and the error to stay within.

use super::embedding::Embedding;
use super::method::Goal;
use crate::context::Mode;
use crate::dtype::{DType, two_to};

/// Up to so many real rows, the unrolled loops of f64 are faster than f32.
pub const MAX_ALWAYS_IN_F64: usize = 8;

/// Larger matrices are multiplied by `gemm`, and have a wider bound in f64.
pub const MAX_TILED_ORDER: usize = 64;

/// The error to stay within for f64 results, in units of 2^-53. The last rounding adds 1 to each.
const TILED_GOAL: f64 = 2.8;
const LARGE_GOAL: f64 = 14.0;
/// The relative error to stay within for narrower results.
const GOAL_UP_TO_F32: f64 = two_to(-30);
/// The norm of a complex matrix's embedding is up to √2 too large.
const COMPLEX_SHARE: f64 = 0.7;

pub struct Problem {
    pub embedding: Embedding,
    pub goal: Goal,
    /// The largest value of the result's dtype.
    pub max: f64,
    pub is_in_f32: bool,
    /// Matrices in the batch.
    pub count: usize,
}

impl Problem {
    /// The derivative of exp at the first operand, in the directions of all the others. They have one `shape`, (…, n, n),
    /// and `adjoint` says for each whether it stands for its conjugate transpose.
    pub fn new(mode: Mode, shape: &[usize], adjoint: impl Iterator<Item = bool>, result: DType) -> Self {
        let order = shape[shape.len() - 1];
        let (is_complex, is_narrow) = (result != result.part(), result.part() != DType::F64);
        let in_f64 = if order <= MAX_TILED_ORDER { TILED_GOAL } else { LARGE_GOAL } * two_to(-53);
        let limit = if is_narrow { GOAL_UP_TO_F32 } else { in_f64 } * if is_complex { COMPLEX_SHARE } else { 1.0 };
        let embedding = Embedding { order, is_complex, adjoint: adjoint.collect() };
        Self {
            goal: if mode == Mode::Accurate { Goal::Within(limit) } else { Goal::WorkingPrecision },
            is_in_f32: is_narrow && mode == Mode::Fast && embedding.size() > MAX_ALWAYS_IN_F64,
            max: result.float_format().map_or(f64::MAX, |format| format.max),
            embedding,
            count: shape.iter().product::<usize>() / (order * order).max(1),
        }
    }
}
