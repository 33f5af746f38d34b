//! Times ulplab's kernels beside a plain loop and a copy of as many bytes.
//!
//! A [`Workload`] says what is computed and a [`Subject`] who computes it. [`time`] lets subjects take turns, so
//! that a busy machine slows them alike. [`suite`] lists what `cargo bench` and the report measure.
//! [`perf`] tracks and compares the criterion benchmarks of any project.
//!
//! This crate is the inside of the `ulplab` program, and has no stable API. Use `ulplab time` and `ulplab perf`.
//!
//! ```
//! use ulplab_bench::{Effort, Layout, Subject, Workload, time};
//! use ulplab_kernels::{Context, DType};
//!
//! let workload = Workload::new("exp", DType::BF16, Layout::Contiguous, 4096)?;
//! let timings = time(&workload, &[Subject::Ulplab(Context::default()), Subject::Std], Effort::QUICK, 0)?;
//! println!("{:.1}× a plain loop", timings[1].ns_per_call / timings[0].ns_per_call);
//! # Ok::<(), ulplab_bench::Error>(())
//! ```

mod error;
mod floor;
pub mod perf;
mod subject;
pub mod suite;
mod timing;
mod values;
mod workload;

pub use error::{Error, Result};
pub use subject::{Call, Subject};
pub use timing::{Effort, Timed, Timer, race, time};
pub use values::Values;
pub use workload::{Layout, Workload};
