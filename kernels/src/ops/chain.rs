//! What a gradient rule is written in.

use super::Op;
use crate::{Context, DType, Operand, Result, Tensor};

/// Runs the ops of one gradient rule, rounding to the gradient's dtype only at the end.
pub struct Chain {
    pub context: Context,
    pub wide: DType,
    pub last: DType,
}

impl Chain {
    /// An intermediate, in f64 or c128.
    pub fn step(&self, op: &'static Op, operands: &[&Tensor]) -> Result<Tensor> {
        self.run(op, operands, self.wide)
    }

    /// The rule's result.
    pub fn last(&self, op: &'static Op, operands: &[&Tensor]) -> Result<Tensor> {
        self.run(op, operands, self.last)
    }

    fn run(&self, op: &'static Op, operands: &[&Tensor], dtype: DType) -> Result<Tensor> {
        self.context.apply_as(op, &operands.iter().copied().map(Operand::from).collect::<Vec<_>>(), dtype)
    }
}
