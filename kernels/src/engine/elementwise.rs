//! An op or a cast, on operands of any dtypes and strides.

use super::operands::{Source, Work};
use super::{cpu, gpu};
use crate::context::Context;
use crate::dtype::DType;
use crate::error::Result;
use crate::layout::Layout;
use crate::storage::Memory;

/// Writes the results as `dtype` through `layout`, to which the sources broadcast.
pub fn elementwise(
    context: &Context,
    work: Work,
    sources: &[Source],
    target: &mut Memory,
    layout: &Layout,
    dtype: DType,
) -> Result<()> {
    match target {
        Memory::Host(buffer) => {
            cpu::elementwise(context, work, sources, cpu::Output { memory: buffer.bytes_mut(), layout, dtype })
        }
        Memory::Cuda(allocation) => gpu::elementwise(context, work, sources, allocation, layout, dtype),
    }
}
