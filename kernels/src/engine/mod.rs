//! Runs each kind of work on storage, wherever that is.
//!
//! The files here choose between [`cpu`], which loops over the host's memory, and [`gpu`], which plans CUDA launches.

pub mod cpu;
mod draws;
mod elementwise;
pub mod gpu;
mod matrix_exp;
mod operands;
mod random;
mod repeat;
mod sum;

pub use draws::{Draws, Span};
pub use elementwise::elementwise;
pub use matrix_exp::matrix_exp;
pub use operands::{PerOperand, Place, Source, Work};
pub use random::random;
pub use repeat::{Repetition, repeat};
pub use sum::sum;
