//! Evaluates a gradient rule on tensors.

use crate::context::Context;
use crate::dtype::DType;
use crate::elementwise::auxiliary::CONJUGATE;
use crate::elementwise::{Gradient, Op, Term};
use crate::error::Result;
use crate::tensor::{Operand, Tensor};

/// Runs the ops of one gradient rule, rounding to the gradient's dtype only at the end.
pub struct Chain<'a> {
    pub context: Context,
    pub incoming: &'a Tensor,
    pub operands: &'a [Tensor],
    /// The dtype of the intermediates: f64 or c128.
    pub widest: DType,
    /// The dtype of the result.
    pub last: DType,
}

impl Chain<'_> {
    /// None if the gradient is zero.
    pub fn evaluate(&self, rule: &Gradient) -> Result<Option<Tensor>> {
        match *rule {
            Gradient::Kernel(op) => self.run(op, [self.incoming].into_iter().chain(self.operands), self.last).map(Some),
            Gradient::Formula(op, terms) => self.apply(op, terms, self.last).map(Some),
            Gradient::Zero => Ok(None),
        }
    }

    fn value(&self, term: &Term) -> Result<Tensor> {
        match *term {
            Term::Incoming => Ok(self.incoming.clone()),
            Term::Operand(index) => Ok(self.operands[index].clone()),
            Term::Constant(value) => Tensor::full(&[], value, DType::F64),
            Term::Conjugated(term) if self.widest == DType::F64 => self.value(term),
            Term::Conjugated(term) => self.run(&CONJUGATE, [&self.value(term)?], self.widest),
            Term::Apply(op, terms) => self.apply(op, terms, self.widest),
        }
    }

    fn apply(&self, op: &'static Op, terms: &[Term], dtype: DType) -> Result<Tensor> {
        self.run(op, &terms.iter().map(|term| self.value(term)).collect::<Result<Vec<_>>>()?, dtype)
    }

    fn run<'t>(&self, op: &'static Op, operands: impl IntoIterator<Item = &'t Tensor>, dtype: DType) -> Result<Tensor> {
        self.context.apply_as(op, &operands.into_iter().map(Operand::from).collect::<Vec<_>>(), dtype)
    }
}
