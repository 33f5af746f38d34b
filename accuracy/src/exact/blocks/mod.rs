//! Evaluates a formula on tensors, one block of its result at a time, so that no large intermediate is ever whole.

mod estimator;
mod load;
mod tiling;

pub use estimator::Estimator;
pub use load::{bits_at, values_of};
pub use tiling::Region;

use super::certain::Certifier;
use super::estimate::Mode;
use super::formula::Formula;
use super::program::{Program, Roundings, Signature, Step, View};
use crate::array::Array;
use crate::error::Result;

/// A formula with its operands.
pub struct Evaluation<'a> {
    /// In the programs' padded shapes.
    operands: Vec<Array<'a>>,
    both: Program,
    exact: Program,
    written: Program,
}

impl<'a> Evaluation<'a> {
    pub fn new(formula: &Formula, operands: &'a [Array<'_>], roundings: Roundings) -> Result<Self> {
        let signatures: Vec<Signature<'_>> =
            operands.iter().map(|operand| (operand.dtype(), operand.shape())).collect();
        let program = |view| Program::new(formula, &signatures, roundings, view);
        let (both, exact, written) = (program(View::Both)?, program(View::Exact)?, program(View::Written)?);
        let operands = operands.iter().map(|operand| {
            let ones = vec![1; both.padded_shape().len() - operand.shape().len()];
            operand.view().reshaped(&[&ones, operand.shape()].concat())
        });
        Ok(Self { operands: operands.collect::<Result<_>>()?, both, exact, written })
    }

    pub fn program(&self) -> &Program {
        &self.both
    }

    /// Blocks that cover the result. Neighbours in the list share the most work.
    pub fn blocks(&self) -> Vec<Region> {
        tiling::blocks(&self.both)
    }

    /// For one thread.
    pub fn estimator(&self, mode: Mode) -> Estimator<'_> {
        Estimator::new(if mode.is_as_written() { &self.written } else { &self.both }, &self.operands, mode)
    }

    /// For one thread.
    pub fn certifier(&self) -> Certifier<'_> {
        Certifier::new(&self.exact, &self.operands)
    }

    /// About how many operations on intervals the certifier needs for one element.
    pub fn work_of_one_element(&self) -> u64 {
        tiling::work_of_one_element(&self.exact)
    }

    /// Whether [`Mode::Systematic`] gives anything other than [`Mode::Plain`].
    pub fn has_errors_that_average_out(&self) -> bool {
        self.both
            .instructions
            .iter()
            .any(|instruction| instruction.step == Step::Product && instruction.noise.summation.is_last)
    }
}
