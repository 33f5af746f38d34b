//! Which inputs an audit tries.

mod choice;
pub(crate) mod matrices;
mod points;

pub use choice::Plan;
pub use matrices::family_names;
pub(crate) use points::{BATCH, Batch, Domain, Inputs};
