//! A batch of matrix exponentials. What a device cannot settle is computed on the host.

use std::sync::Arc;

use super::{cpu, gpu};
use crate::context::Context;
use crate::cuda::Allocation;
use crate::dtype::DType;
use crate::error::{Error, Result};
use crate::expm::Problem;
use crate::layout::Layout;
use crate::storage::{Buffer, Memory, View};

/// Writes the results in row-major order, from byte `start` on. On a device, the operands must be contiguous.
pub fn matrix_exp(
    context: &Context,
    problem: &Problem,
    operands: &[View],
    dtype: DType,
    target: &mut Memory,
    start: usize,
) -> Result<()> {
    match target {
        _ if problem.count == 0 => Ok(()),
        Memory::Host(buffer) => {
            let target = &mut buffer.bytes_mut()[start..][..operands[0].layout.bytes(dtype)?];
            cpu::matrix_exp(context, problem, operands, dtype, target)
        }
        Memory::Cuda(allocation) => {
            let unsettled = gpu::matrix_exp(context, problem, operands, dtype, allocation, start)?;
            settle_on_host(context, problem, operands, dtype, &unsettled, allocation, start)
        }
    }
}

/// Computes the matrices at `indices` of a device's batch on the host, and copies them into their places.
fn settle_on_host(
    context: &Context,
    problem: &Problem,
    operands: &[View],
    dtype: DType,
    indices: &[usize],
    target: &mut Allocation,
    start: usize,
) -> Result<()> {
    if indices.is_empty() {
        return Ok(());
    }
    let order = problem.embedding.order;
    let layout = &Layout::contiguous(&[indices.len(), order, order])?;
    let fetch = |view: &View| {
        let (source, first) = (view.memory.on_device(target.device())?, view.layout.byte_range(view.dtype).start);
        let (bytes, mut chosen) = (order * order * view.dtype.size(), Buffer::zeroed(layout.bytes(view.dtype)?)?);
        for (index, matrix) in indices.iter().zip(chosen.bytes_mut().chunks_exact_mut(bytes)) {
            source.download(first + index * bytes, matrix)?;
        }
        Ok(View { memory: Arc::new(Memory::Host(chosen)), layout, dtype: view.dtype })
    };
    let fetched: Vec<View> = operands.iter().map(fetch).collect::<Result<_>>()?;
    let problem = Problem::new(context.mode, &layout.shape, problem.embedding.adjoint.iter().copied(), dtype);
    let mut results = Buffer::zeroed(layout.bytes(dtype)?)?;
    cpu::matrix_exp(context, &problem, &fetched, dtype, results.bytes_mut()).map_err(|mut error| {
        if let Error::MatrixTooHard { index, .. } = &mut error {
            *index = indices[*index];
        }
        error
    })?;
    let bytes = order * order * dtype.size();
    let mut settled = indices.iter().zip(results.bytes().chunks_exact(bytes));
    settled.try_for_each(|(index, result)| target.upload(start + index * bytes, result))
}
