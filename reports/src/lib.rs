//! Versioned records of accuracy and speed, and their rendering as text, Markdown and one HTML page.
//!
//! This crate knows nothing of kernels or of MPFR: it works from [`Results`] alone.

mod chart;
mod environment;
mod error;
mod figures;
mod html;
mod markdown;
mod notation;
mod output;
mod overview;
mod record;
mod summary;
pub mod text;

pub use environment::Environment;
pub use error::{Error, Result};
pub use html::to_html;
pub use markdown::to_markdown;
pub use notation::{parse_count, ulp_text};
pub use output::{PendingFile, ReportFolder};
pub use record::{Bin, Case, FORMAT, Fault, FaultCount, Finding, Limit, Profile, Record, Results, Settings, Timing};
