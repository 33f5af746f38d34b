//! Which inputs an audit tries.

pub(crate) mod blocks;
mod choice;
pub(crate) mod matrices;
mod points;
mod random;
pub(crate) mod tensors;

pub use choice::Plan;
pub use matrices::family_names;
pub(crate) use points::{BATCH, Batch, Domain, Inputs};
pub use tensors::{Draw, Example, TensorPlan};
