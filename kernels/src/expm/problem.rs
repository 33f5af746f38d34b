//! What a batch asks of any back end: its real matrices, the precision to work in, and the error to stay within.

use super::embedding::Embedding;
use super::method::Goal;
use crate::context::Mode;
use crate::dtype::{DType, two_to};

/// Up to so many real rows, the unrolled loops of f64 are faster than f32.
pub const MAX_ALWAYS_IN_F64: usize = 8;

/// Larger matrices are multiplied by `gemm`, and have a wider bound in f64.
pub const MAX_TILED_ORDER: usize = 64;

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
        // Of each bound, the last rounding takes 1 u. The norm of a complex matrix's embedding is up to √2 too large.
        let in_f64 = if order <= MAX_TILED_ORDER { 2.8 } else { 14.0 } * two_to(-53);
        let limit = if is_narrow { two_to(-30) } else { in_f64 } * if is_complex { 0.7 } else { 1.0 };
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
