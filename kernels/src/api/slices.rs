//! Runs any op of the registry on plain slices.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::context::Context;
use crate::dtype::FloatElement;
use crate::elementwise::Op;
use crate::engine::PerOperand;
use crate::engine::cpu::{Evaluator, Input, Output};
use crate::error::{Error, Result};
use crate::layout::Layout;

impl Context {
    /// Computes `op` on slices of equal length, with no copy.
    pub fn apply_to_slices<T: FloatElement>(&self, op: &Op, inputs: &[&[T]], output: &mut [T]) -> Result<()> {
        self.slices(op, inputs.iter().copied().map(Some).collect(), output)
    }

    /// As [`apply_to_slices`](Self::apply_to_slices), with `receiver` as the first operand and the output.
    pub fn apply_to_slices_in_place<T: FloatElement>(
        &self,
        op: &Op,
        receiver: &mut [T],
        others: &[&[T]],
    ) -> Result<()> {
        self.slices(op, [None].into_iter().chain(others.iter().copied().map(Some)).collect(), receiver)
    }

    fn slices<T: FloatElement>(&self, op: &Op, inputs: PerOperand<Option<&[T]>>, output: &mut [T]) -> Result<()> {
        let dtype = T::DTYPE;
        op.check_arity(inputs.len())?;
        op.check_support(dtype)?;
        inputs.iter().flatten().try_for_each(|input| Error::check_length(output.len(), input.len(), "elements"))?;
        let layout = &Layout::contiguous(&[output.len()])?;
        let inputs: PerOperand<Input> =
            inputs.iter().map(|input| Input { memory: input.map(cast_slice), layout, dtype }).collect();
        let output = Output { memory: cast_slice_mut(output), layout, dtype };
        Evaluator::new(self, op, &inputs, dtype, dtype)?.fill(output);
        Ok(())
    }
}
