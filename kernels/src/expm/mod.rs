//! The matrix exponential and its derivatives, on slices.
//!
//! A [`Problem`] says what is asked, and its [`embedding`] makes each set of operands into one real square matrix.
//! [`method`] computes the exponential of that, in as much precision as [`estimate`] finds that it needs, from the
//! products in [`product`] and [`split`]. What it cannot settle goes to [`enclosure`]. [`GroupSolver`] runs them on a few
//! matrices at a time.

mod embedding;
mod enclosure;
mod estimate;
mod gemm;
mod group;
mod method;
mod problem;
mod product;
mod split;
pub mod tuning;

pub use estimate::INVERSE_FACTORIALS;
pub use gemm::PANEL;
pub use group::GroupSolver;
pub use method::{Goal, scratch_matrices};
pub use problem::{MAX_ALWAYS_IN_F64, MAX_TILED_ORDER, Problem};
