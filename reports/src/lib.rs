//! Versioned records of accuracy and speed, and their rendering as reports, tolerances, alerts and charts.
//!
//! This crate knows nothing of kernels or of MPFR: it works from [`Results`] alone.

mod baseline;
mod chart;
mod closeness;
mod commands;
mod differences;
mod environment;
mod error;
mod figures;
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
mod template;
pub mod text;
mod timing;
pub mod tolerances;
pub mod verdict;

pub use commands::shell_command;
pub use environment::Environment;
pub use error::{Error, Result};
pub use html::to_html;
pub use markdown::to_markdown;
pub use notation::{change, fine_ulp_text, grouped, median, parse_count, printable, ulp_text};
pub use output::{PendingFile, ReportFolder};
pub use record::{
    Bin, Case, Fault, FaultCount, Finding, HotRange, Limit, MatrixCase, Percentile, Profile, Record, Settings,
    ShardState,
};
pub use results::{FORMAT, Results};
pub use timing::{MatrixBatch, Timing};
