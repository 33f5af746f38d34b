//! Whole copies of a view, side by side.

use super::operands::{Place, Source};
use super::{cpu, gpu};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::layout::{Dims, Layout};
use crate::storage::{Memory, View};

/// Writes the result from element `offset` on. On the host, `source` must be row-major.
pub fn repeat(context: &Context, plan: &Repetition, source: &View, target: &mut Memory, offset: usize) -> Result<()> {
    let (dtype, count) = (source.dtype, plan.result.count());
    match target {
        _ if count == 0 => {}
        Memory::Host(buffer) => {
            let target = &mut buffer.bytes_mut()[offset * dtype.size()..][..count * dtype.size()];
            cpu::repeat(&plan.factors, dtype.size(), source.dense_bytes()?, target, context.parallel);
        }
        Memory::Cuda(allocation) => {
            let read = Source { place: Place::Memory(&source.memory), layout: &plan.view_of(source.layout), dtype };
            let written = Layout { offset, ..Layout::contiguous(&read.layout.shape)? };
            gpu::elementwise(context, None, &[read], allocation, &written, dtype)?;
        }
    }
    Ok(())
}

type Factors = smallvec::SmallVec<[(usize, usize); 6]>;

/// How a shape is repeated.
pub struct Repetition {
    /// For each dimension of the result, the count of copies and the size of one.
    factors: Factors,
    pub result: Layout,
}

impl Repetition {
    pub fn new(shape: &[usize], reps: &[i64]) -> Result<Self> {
        let added =
            reps.len().checked_sub(shape.len()).ok_or(Error::TooFewCounts { found: reps.len(), rank: shape.len() })?;
        let sizes = std::iter::repeat_n(1, added).chain(shape.iter().copied());
        let factor = |(&count, size): (&i64, usize)| match count {
            ..0 => Err(Error::NegativeCount(count)),
            _ => Ok((usize::try_from(count).map_err(|_| Error::SizeOverflow)?, size)),
        };
        let factors: Factors = reps.iter().zip(sizes).map(factor).collect::<Result<_>>()?;
        let shape: Option<Dims> = factors.iter().map(|(count, size)| count.checked_mul(*size)).collect();
        Ok(Self { result: Layout::contiguous(&shape.ok_or(Error::SizeOverflow)?)?, factors })
    }

    /// A view of `x` whose row-major order is the result's: before each dimension, one that stands still.
    pub fn view_of(&self, x: &Layout) -> Layout {
        if self.result.count() == 0 {
            return Layout { shape: [0].into_iter().collect(), strides: [1].into_iter().collect(), offset: 0 };
        }
        let strides = std::iter::repeat_n(0, self.factors.len() - x.shape.len()).chain(x.strides.iter().copied());
        let dims = self.factors.iter().zip(strides).flat_map(|(&(count, size), stride)| [(count, 0), (size, stride)]);
        let (shape, strides) = dims.filter(|&(size, _)| size > 1).unzip();
        Layout { shape, strides, offset: x.offset }
    }
}
