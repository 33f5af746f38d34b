//! Versioned records of accuracy and speed, and their rendering as reports, tolerances, alerts and charts.
//!
//! This crate knows nothing of kernels or of MPFR: it works from [`Results`] alone.
//!
//! Structs with a hidden field `non_exhaustive` may gain fields, so build them with `..Default::default()` or from another.
//! Hidden items serve the `ulplab` program, and are no part of the API.

mod baseline;
mod change;
mod chart;
mod closeness;
mod commands;
mod differences;
mod distinct;
mod environment;
mod error;
mod figures;
mod folder;
#[doc(hidden)]
pub mod history;
mod html;
mod ink;
mod markdown;
mod matrices;
mod notation;
mod output;
mod overview;
mod record;
mod results;
mod summary;
mod tables;
mod template;
pub mod text;
mod timing;
pub mod tolerances;
pub mod verdict;

#[doc(hidden)]
pub use commands::shell_command;
pub use environment::Environment;
pub use error::{Error, Result};
#[doc(hidden)]
pub use folder::ReportFolder;
pub use html::to_html;
pub use markdown::to_markdown;
#[doc(hidden)]
pub use notation::{beside, change, fine_ulp_text, grouped, median, parse_count, printable, ulp_text, ulp_texts};
#[doc(hidden)]
pub use output::PendingFile;
pub use record::{
    ArrayRead, Bin, Case, Fault, FaultCount, Finding, HotRange, Limit, MatrixCase, Percentile, Profile, Record,
    Settings, ShardState,
};
pub use results::{FORMAT, Results};
pub use timing::{MatrixBatch, Timing};
