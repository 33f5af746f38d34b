//! Versioned records of accuracy and speed, and their rendering as text, Markdown and one HTML page.
//!
//! This crate knows nothing of kernels or of MPFR: it works from [`Results`] alone.

mod chart;
mod environment;
mod error;
mod figures;
mod html;
mod markdown;
mod matrices;
mod notation;
mod output;
mod overview;
mod record;
mod results;
mod summary;
pub mod text;
mod timing;

pub use environment::Environment;
pub use error::{Error, Result};
pub use html::to_html;
pub use markdown::to_markdown;
pub use notation::{grouped, parse_count, printable, ulp_text};
pub use output::{PendingFile, ReportFolder};
pub use record::{
    Bin, Case, Fault, FaultCount, Finding, HotRange, Limit, MatrixCase, Percentile, Profile, Record, Settings,
    ShardState,
};
pub use results::{FORMAT, Results};
pub use timing::{MatrixBatch, Timing};
