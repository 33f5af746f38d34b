//! The derivatives of the matrix exponential, of any order. The API and the backward pass both use them.

use smallvec::SmallVec;

use super::Tensor;
use super::history::Recording;
use crate::context::Context;
use crate::device::Device;
use crate::dtype::DType;
use crate::engine;
use crate::error::Result;
use crate::expm::Problem;
use crate::layout::Layout;
use crate::storage::{Memory, View};

impl Context {
    /// The derivative of exp at the first operand, in the directions of all the others. An operand that is marked
    /// stands for its conjugate transpose.
    pub(crate) fn matrix_exp_derivative(&self, operands: &[(&Tensor, bool)], dtype: DType) -> Result<Tensor> {
        let recording = Recording::of_matrix_exp(self, operands)?;
        let (device, layout) = (operands[0].0.device(), Layout::contiguous(operands[0].0.shape())?);
        let result =
            Tensor::build_on(device, layout, dtype, |memory, _| self.fill_matrices(operands, dtype, memory, 0))?;
        recording.into_iter().for_each(|recording| recording.finish(&result));
        Ok(result)
    }

    /// Writes that derivative in row-major order, from byte `start` on.
    pub(crate) fn fill_matrices(
        &self,
        operands: &[(&Tensor, bool)],
        dtype: DType,
        target: &mut Memory,
        start: usize,
    ) -> Result<()> {
        let problem = Problem::new(self.mode, operands[0].0.shape(), operands.iter().map(|operand| operand.1), dtype);
        let tensors = operands.iter().map(|operand| operand.0);
        let packed: Vec<Tensor>;
        let views: SmallVec<[View; 2]> = if target.device() == Device::Cpu {
            tensors.map(Tensor::read).collect()
        } else {
            packed = tensors.map(|tensor| tensor.detach().contiguous()).collect::<Result<_>>()?;
            packed.iter().map(Tensor::read).collect()
        };
        engine::matrix_exp(self, &problem, &views, dtype, target, start)
    }
}
