//! What an audit measures: anything that turns operands into results.

mod caller;
mod closure;
pub mod external;
mod interface;
#[cfg(feature = "kernels")]
mod ours;

pub(crate) use caller::Caller;
pub use closure::{Closure, ScalarFunction};
pub use interface::Subject;
#[cfg(feature = "kernels")]
pub use ours::Ulplab;
