//! Sums in more precision than any dtype has.

use super::{cpu, gpu};
use crate::dtype::DType;
use crate::error::Result;
use crate::layout::Layout;
use crate::storage::{Memory, View};

/// Overwrites all of `target` with sums. Each term is on its device, and comes with a layout of the term's shape that says
/// where in the target its elements are added. That layout may be expanded.
pub fn sum(terms: &[(View, &Layout)], dtype: DType, target: &mut Memory) -> Result<()> {
    let count = target.len() / dtype.size();
    match target {
        Memory::Host(buffer) => cpu::sum(terms, count, dtype, buffer.bytes_mut()),
        Memory::Cuda(allocation) => gpu::sum(terms, count, dtype, allocation),
    }
}
