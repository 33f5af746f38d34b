//! The loops over the host's memory.
//!
//! [`blocks`] walks any strides and hands out contiguous blocks, and [`evaluate`] turns a block of any dtypes into a call
//! of a kernel.

mod blocks;
mod cast;
mod evaluate;
mod integers;
mod matrix_exp;
mod panels;
mod path;
mod random;
mod repeat;
mod scratch;
mod sum;

pub use blocks::{Input, Output, PARALLEL_THRESHOLD};
pub use evaluate::{Evaluator, elementwise};
pub use matrix_exp::matrix_exp;
pub use random::random;
pub use repeat::repeat;
pub use sum::sum;
