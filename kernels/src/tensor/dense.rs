//! The commonest call, without the planning that would take longer than a small one does.

use std::sync::Arc;

use super::{Operand, Tensor};
use crate::context::Context;
use crate::device::Device;
use crate::elementwise::Op;
use crate::engine::PerOperand;
use crate::engine::cpu::PARALLEL_THRESHOLD;
use crate::error::Result;
use crate::storage::Memory;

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
        let (count, size) = (out.numel(), out.dtype.size());
        if operands.len() != op.operands.len() || !(1..PARALLEL_THRESHOLD).contains(&count) || !is_plain(out) {
            return None;
        }
        let mut held: PerOperand<(Arc<Memory>, usize)> = PerOperand::new();
        for operand in operands {
            let tensor = operand.tensor().filter(|tensor| is_plain(tensor) && !tensor.shares_storage_with(out))?;
            held.push((tensor.storage.snapshot(), tensor.layout.offset));
        }
        let bytes_from = |offset: usize| offset * size..(offset + count) * size;
        let mut inputs: PerOperand<&[u8]> = PerOperand::new();
        for (memory, offset) in &held {
            let Memory::Host(buffer) = &**memory else { return None };
            inputs.push(&buffer.bytes()[bytes_from(*offset)]);
        }
        Some(out.storage.write(|memory| {
            (routine.run)(self.isa, &inputs, &mut memory.on_host_mut()?[bytes_from(out.layout.offset)]);
            Ok(())
        }))
    }
}
