//! Compares numerical kernels, ulplab's or anyone's, with MPFR.
//!
//! A [`Plan`] chooses inputs, a [`Subject`] computes results, and an [`Audit`] scores them against a
//! [`reference`](mod@reference) function into a [`Record`](ulplab_reports::Record). [`explain`] does the same for one input,
//! and [`MatrixAudit`] for the matrix exponential. A subject is one of our kernels, a [`Closure`], or an [`External`] in C,
//! CUDA or Python. For a test, [`assert_accurate`] is all of it in one line.
//!
//! ```
//! use ulplab_accuracy::{Audit, Ulplab};
//! use ulplab_kernels::{Context, DType};
//!
//! let record = Audit::new("exp")?.run(&Ulplab::new("exp", Context::default())?, DType::BF16)?;
//! assert_eq!((record.count, record.misrounded), (65536, 0));
//! # Ok::<(), ulplab_accuracy::Error>(())
//! ```
//!
//! The references, the decoding of bits and the rounding here share no code with the kernels.

mod audit;
mod bits;
mod caller;
mod closure;
mod diagnosis;
mod error;
mod explain;
pub mod external;
pub mod files;
mod format;
pub mod gate;
mod matrix;
mod metric;
pub mod numbers;
mod oracle;
mod plan;
pub mod reference;
mod subject;
pub mod survey;
mod throughput;
mod tolerance;

pub use audit::{Audit, Checkpoints, Progress, Shard, merge};
pub use closure::{Closure, ScalarFunction, assert_accurate};
pub use error::{Error, Result};
pub use explain::{Explanation, Neighbour, explain};
pub use external::External;
pub use matrix::{MAX_MATRIX, MatrixAudit};
pub use plan::{MAX_POINTS, Plan};
/// The version that [`reference::Reference::custom`] takes.
pub use rug;
pub use subject::{Subject, Ulplab};
pub use tolerance::{DEFAULT_MARGIN, tolerances};

/// The version of the MPFR that was built in.
pub fn mpfr_version() -> String {
    use gmp_mpfr_sys::mpfr::{VERSION_MAJOR, VERSION_MINOR, VERSION_PATCHLEVEL};
    format!("{VERSION_MAJOR}.{VERSION_MINOR}.{VERSION_PATCHLEVEL}")
}
