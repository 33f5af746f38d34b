//! The one way that ops reach memory.
//!
//! [`blocks`] walks any strides and hands out contiguous blocks, [`evaluate`] turns a block of any dtypes
//! into a call of a kernel, and [`apply`] holds the rules for operands and outputs. On a device,
//! [`crate::cuda`] takes the place of the first two.

mod apply;
mod blocks;
mod cast;
mod dense;
mod evaluate;
mod integers;
mod operand;
mod panels;
mod path;
mod scratch;
mod slices;
mod sum;

pub use apply::check_cast;
pub use cast::cast;
pub use operand::{Operand, common_device};
pub use path::Path;
pub use sum::sum;

/// The most operands that an op may have before the engine allocates for them.
const INLINE_OPERANDS: usize = 3;

type PerOperand<T> = smallvec::SmallVec<[T; INLINE_OPERANDS]>;
