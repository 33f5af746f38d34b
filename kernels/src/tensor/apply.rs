//! Runs any op of the registry as a function, into an output or in place.

use std::sync::Arc;

use super::Tensor;
use super::history::{Recording, record_copy};
use super::operand::{Held, Operand, common_device};
use crate::context::{Context, common_dtype};
use crate::device::Device;
use crate::dtype::DType;
use crate::elementwise::Op;
use crate::engine::{self, PerOperand, Source, Work};
use crate::error::{Error, Result, Warning};
use crate::layout::{Dims, Layout, broadcast_shapes};
use crate::storage::Memory;

impl Context {
    /// The dtype that `op` gives for these operands.
    pub fn result_dtype(&self, op: &Op, operands: &[Operand]) -> Result<DType> {
        op.check_arity(operands.len())?;
        let dtype = common_dtype(operands.iter().map(Operand::dtype_and_rank), self.default_float)?;
        op.check_support(dtype)?;
        Ok(if dtype.is_floating() { dtype } else { self.default_float })
    }

    /// Computes `op` into a new tensor, laid out like the first operand that is not broadcast.
    pub fn apply(&self, op: &'static Op, operands: &[Operand]) -> Result<Tensor> {
        self.apply_as(op, operands, self.result_dtype(op, operands)?)
    }

    /// [`apply`](Self::apply) with a result dtype that the caller chose.
    pub(crate) fn apply_as(&self, op: &'static Op, operands: &[Operand], dtype: DType) -> Result<Tensor> {
        let recording = Recording::start(self, op, operands, None)?;
        let result = self.fresh(common_device(operands, None)?, op, operands, dtype, dtype)?;
        recording.into_iter().for_each(|recording| recording.finish(&result));
        Ok(result)
    }

    /// Computes `op` and casts the result into `out`.
    ///
    /// An `out` of the wrong shape gets new storage, with a warning unless it had no elements. No argument may
    /// require a gradient.
    pub fn apply_out(&self, op: &'static Op, operands: &[Operand], out: &mut Tensor) -> Result<Option<Warning>> {
        if let Some(written) = self.try_dense(op, operands, out) {
            return written.map(|()| None);
        }
        let dtype = self.result_dtype(op, operands)?;
        Error::check_cast(dtype, out.dtype)?;
        let device = common_device(operands, Some(out))?;
        if out.requires_grad() || operands.iter().any(Operand::requires_grad) {
            return Err(Error::OutWithGradient);
        }
        let shape = broadcast(operands)?;
        if out.layout.shape == shape {
            return self.write(Some((op, dtype)), operands, out).map(|()| None);
        }
        Ok(out.replace_resized(self.fresh(device, op, operands, dtype, out.dtype)?))
    }

    /// Computes `op` of `receiver` and `others`, and writes the result over `receiver`.
    pub fn apply_in_place(&self, op: &'static Op, receiver: &mut Tensor, others: &[Operand]) -> Result<()> {
        let operands: PerOperand<Operand> =
            [Operand::from(&*receiver)].into_iter().chain(others.iter().copied()).collect();
        let dtype = self.result_dtype(op, &operands)?;
        Error::check_cast(dtype, receiver.dtype)?;
        common_device(&operands, Some(receiver))?;
        Error::check_shape(receiver.shape(), &broadcast(&operands)?)?;
        let recording = Recording::start(self, op, &operands, Some(receiver))?;
        self.write(Some((op, dtype)), &operands, receiver)?;
        recording.into_iter().for_each(|recording| recording.finish(receiver));
        Ok(())
    }

    /// [`Tensor::to_dtype`] under these settings.
    pub fn cast(&self, tensor: &Tensor, dtype: DType) -> Result<Tensor> {
        if tensor.dtype == dtype { Ok(tensor.clone()) } else { self.convert(tensor, dtype, tensor.layout.packed()) }
    }

    /// A copy of `tensor` in another dtype and dense layout.
    pub(crate) fn convert(&self, tensor: &Tensor, dtype: DType, layout: Layout) -> Result<Tensor> {
        let result = self.convert_on(tensor.device(), tensor, dtype, layout)?;
        record_copy(&result, [(tensor, &tensor.layout, &result.layout)]);
        Ok(result)
    }

    /// [`convert`](Self::convert) with no record. The tensor is on `device`, or is 0-d and on the host.
    pub(crate) fn convert_on(&self, device: Device, tensor: &Tensor, dtype: DType, layout: Layout) -> Result<Tensor> {
        let held = [Operand::from(tensor).hold(dtype, None)?];
        Tensor::build_on(device, layout, dtype, |memory, layout| self.fill(None, &held, memory, layout, dtype))
    }

    /// Broadcasts and casts `source` into `out`, with no record.
    pub(crate) fn assign(&self, source: &Tensor, out: &Tensor) -> Result<()> {
        self.write(None, &[source.into()], out)
    }

    /// Whether threads may share a write to `out`. If another tensor could ask for its lock, a rayon worker
    /// waiting for its share of this call might take up that other job and wait for itself.
    pub(crate) fn may_spread_over(&self, out: &Tensor) -> bool {
        self.parallel && Arc::strong_count(&out.storage) == 1
    }

    fn fresh(
        &self,
        device: Device,
        op: &'static Op,
        operands: &[Operand],
        result: DType,
        dtype: DType,
    ) -> Result<Tensor> {
        let shape = broadcast(operands)?;
        let model = operands.iter().map(Operand::layout).find(|layout| layout.shape == shape && !layout.is_expanded());
        let layout = model.map_or_else(|| Layout::contiguous(&shape), |model| Ok(model.packed()))?;
        let held = operands.iter().map(|operand| operand.hold(result, None)).collect::<Result<PerOperand<Held>>>()?;
        let work = Some((op, result));
        Tensor::build_on(device, layout, dtype, |memory, layout| self.fill(work, &held, memory, layout, dtype))
    }

    fn write(&self, work: Work, operands: &[Operand], out: &Tensor) -> Result<()> {
        check_not_expanded(out)?;
        let result = work.map_or(out.dtype, |(_, result)| result);
        let held =
            operands.iter().map(|operand| operand.hold(result, Some(out))).collect::<Result<PerOperand<Held>>>()?;
        let context = self.with_parallel(self.may_spread_over(out));
        out.storage.write(|memory| context.fill(work, &held, memory, &out.layout, out.dtype))
    }

    fn fill(&self, work: Work, held: &[Held], memory: &mut Memory, layout: &Layout, dtype: DType) -> Result<()> {
        let sources: PerOperand<Source> = held.iter().map(Held::source).collect();
        engine::elementwise(self, work, &sources, memory, layout, dtype)
    }
}

fn check_not_expanded(out: &Tensor) -> Result<()> {
    if out.layout.is_expanded() { Err(Error::ExpandedOutput) } else { Ok(()) }
}

fn broadcast(operands: &[Operand]) -> Result<Dims> {
    let first = Dims::from_slice(&operands[0].layout().shape);
    operands[1..].iter().try_fold(first, |shape, operand| broadcast_shapes(&shape, &operand.layout().shape))
}
