//! What an elementwise call computes, and from what.

use crate::dtype::DType;
use crate::elementwise::Op;
use crate::layout::Layout;
use crate::storage::Memory;

/// The most operands that an op may have before the engine allocates for them.
const INLINE_OPERANDS: usize = 3;

pub type PerOperand<T> = smallvec::SmallVec<[T; INLINE_OPERANDS]>;

/// An op and the dtype of its result, or none for a cast.
pub type Work = Option<(&'static Op, DType)>;

#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// On the output's device. A single element may also be on the host.
    Memory(&'a Memory),
    /// The very view that is being written.
    Output,
    /// The bytes of one element.
    Value(&'a [u8]),
}

pub struct Source<'a> {
    pub place: Place<'a>,
    pub layout: &'a Layout,
    pub dtype: DType,
}
