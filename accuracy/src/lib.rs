//! Compares numerical kernels, ulplab's or anyone's, with MPFR.
//!
//! A [`Plan`] chooses inputs, a [`Subject`] computes results, and an [`Audit`] scores them against a
//! [`reference`](mod@reference) function into a [`Record`](reports::Record). [`MatrixAudit`] does the same for the matrix
//! exponential. A subject is one of our kernels, a [`Closure`], or an [`External`] in C, CUDA or Python. For a test,
//! [`assert_accurate`] is all of it in one line.
//!
//! ```
//! use ulplab_accuracy::{Audit, Closure, kernels::DType, reports::text};
//!
//! let mine = Closure::of_scalars("mine", |x: f32| x.exp() - 1.0);
//! let record = Audit::new("expm1")?.run(&mine, DType::F32)?;
//! println!("{}", text::record(&record, 0));
//! assert!(record.max_ulp > 1e6);
//! # Ok::<(), ulplab_accuracy::Error>(())
//! ```
//!
//! The references, the decoding of bits and the rounding here share no code with the kernels.
//! Hidden items serve the `ulplab` program, and are no part of the API.

#[cfg(not(unix))]
compile_error!("the lab needs a Unix system; ulplab-kernels does not");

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
mod hash;
mod matrix;
mod metric;
#[doc(hidden)]
pub mod numbers;
mod oracle;
mod ours;
mod plan;
pub mod reference;
mod regional;
mod round_up;
mod subject;
#[doc(hidden)]
pub mod survey;
mod throughput;
mod tolerance;

#[doc(hidden)]
pub use audit::Checkpoints;
pub use audit::{Audit, Progress, Shard, merge};
pub use closure::{Closure, ScalarFunction, assert_accurate};
pub use error::{Error, Result};
#[doc(hidden)]
pub use explain::{Explanation, Neighbour, explain};
pub use external::External;
pub use matrix::MatrixAudit;
pub use ours::Ulplab;
pub use plan::Plan;
/// The version that [`reference::Reference::custom`] takes.
pub use rug;
pub use subject::Subject;
pub use tolerance::{DEFAULT_MARGIN, tolerances};
pub use {ulplab_kernels as kernels, ulplab_reports as reports};

/// The version of the MPFR that was built in.
#[doc(hidden)]
pub fn mpfr_version() -> String {
    use gmp_mpfr_sys::mpfr::{VERSION_MAJOR, VERSION_MINOR, VERSION_PATCHLEVEL};
    format!("{VERSION_MAJOR}.{VERSION_MINOR}.{VERSION_PATCHLEVEL}")
}

#[cfg(doctest)]
#[doc = concat!(include_str!("../../README.md"), include_str!("../../docs/auditing.md"), include_str!("../../docs/cuda.md"))]
struct Manual;
