//! The commonest call, without the planning that would take longer than a small one does.

use std::sync::Arc;

use super::blocks::PARALLEL_THRESHOLD;
use super::{Operand, PerOperand};
use crate::ops::Op;
use crate::tensor::storage::Memory;
use crate::{Context, Device, Result, Tensor};

impl Context {
    /// Does [`apply_out`](Self::apply_out) if all are small, row-major host tensors of one shape and of a dtype that
    /// has a kernel, and `out` is apart from the others. No rule for operands can then refuse the call.
    pub(super) fn try_dense(&self, op: &Op, operands: &[Operand], out: &Tensor) -> Option<Result<()>> {
        let routine = op.routine(out.dtype, self.mode).filter(|_| op.supports(out.dtype))?;
        let is_plain = |tensor: &Tensor| {
            tensor.dtype == out.dtype
                && tensor.shape().iter().eq(out.shape())
                && tensor.layout.is_row_major()
                && tensor.device() == Device::Cpu
                && !tensor.requires_grad()
        };
        if operands.len() != op.operands.len() || out.numel() >= PARALLEL_THRESHOLD || !is_plain(out) {
            return None;
        }
        let mut held: PerOperand<(Arc<Memory>, &Tensor)> = PerOperand::new();
        for operand in operands {
            let tensor = operand.tensor().filter(|tensor| is_plain(tensor) && !tensor.shares_storage_with(out))?;
            held.push((tensor.storage.snapshot(), tensor));
        }
        let mut inputs: PerOperand<&[u8]> = PerOperand::new();
        held.iter().for_each(|(memory, tensor)| inputs.push(&memory.bytes()[tensor.byte_range()]));
        Some(out.storage.write(|memory| {
            (routine.run)(self.isa, &inputs, &mut memory.bytes_mut()[out.byte_range()]);
            Ok(())
        }))
    }
}
