//! Compares numerical kernels, ulplab's or anyone's, with MPFR.
//!
//! An [`Audit`] has a [`Subject`] compute results, or takes them as [`Array`]s, and scores them against a
//! [`reference`](mod@reference) into a [`Record`](reports::Record). A subject is a [`Closure`], an [`External`] in C, CUDA or
//! Python, or one of our kernels. For a test, [`assert_accurate`] is all of it in one line.
//!
//! ```
//! use ulplab_accuracy::{Audit, Closure, DType, reports::text};
//!
//! let mine = Closure::of_scalars("mine", |x: f32| x.exp() - 1.0);
//! let record = Audit::new("expm1")?.run(&mine, DType::F32)?;
//! println!("{}", text::record(&record, 0));
//! assert!(record.max_ulp > 1e6);
//! # Ok::<(), ulplab_accuracy::Error>(())
//! ```
//!
//! The references, the decoding of bits and the rounding here share no code with the kernels. Two features are on by
//! default, and a project that audits only its own code needs neither:
//!
//! - `kernels` adds ulplab's kernels as subjects, and takes their tensors and dtypes wherever the lab's own are taken.
//! - `cuda` adds their CUDA back end, and lets a worker run users' `.cu` files.

#[cfg(not(unix))]
compile_error!("the lab needs a Unix system; ulplab-kernels does not");

// The layers. Each imports only those before it.
mod error;

mod support;

pub mod number;

mod array;

pub mod quantization;

mod exact;

pub mod reference;

mod score;

pub mod plan;

pub mod files;

mod subject;

mod diagnosis;

mod explain;

mod audit;

#[cfg(feature = "kernels")]
pub mod survey;

mod tolerance;

pub mod gate;

pub mod testing;

/// It tries the layers below the audit, which are not public.
#[cfg(test)]
#[path = "../tests/corpus/mod.rs"]
mod corpus;

pub use array::{Array, Element, Provenance, ToArray};
pub use audit::{Audit, Checkpoints, Depth, Shard, Specimen, assert_accurate, merge, repeat};
pub use error::{Error, Remedy, Result, Setting};
pub use exact::{Formula, Parameters, Precision};
pub use explain::{Explanation, Neighbour, Typed, explain};
pub use number::{DType, Overflow};
pub use plan::Plan;
/// The version that [`reference::Reference::custom`] takes.
pub use rug;
#[cfg(feature = "kernels")]
pub use subject::Ulplab;
pub use subject::external::{self, External};
pub use subject::{Closure, ScalarFunction, Subject};
pub use support::Progress;
pub use tolerance::{DEFAULT_MARGIN, tolerances, tolerances_on};
#[cfg(feature = "kernels")]
pub use ulplab_kernels as kernels;
pub use ulplab_reports as reports;

/// The version of the MPFR that was built in.
pub fn mpfr_version() -> String {
    use gmp_mpfr_sys::mpfr::{VERSION_MAJOR, VERSION_MINOR, VERSION_PATCHLEVEL};
    format!("{VERSION_MAJOR}.{VERSION_MINOR}.{VERSION_PATCHLEVEL}")
}

#[cfg(all(doctest, feature = "kernels"))]
#[doc = concat!(include_str!("../../README.md"), include_str!("../../docs/auditing.md"), include_str!("../../docs/cuda.md"))]
struct Manual;
