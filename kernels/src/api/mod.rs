//! The ops under their public names.

mod borrowed;
mod foreign;
pub mod functions;
mod make_tensor;
mod matrix_exp;
pub mod ops;
mod repeat;
mod slices;

pub use borrowed::Borrowed;
pub use make_tensor::{MakeTensor, make_tensor};
pub use matrix_exp::{matrix_exp, matrix_exp_out};
pub use repeat::{repeat, tile};
