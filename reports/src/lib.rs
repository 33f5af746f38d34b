//! Versioned records of accuracy and speed, and their rendering as reports, tolerances, alerts and charts.
//!
//! This crate knows nothing of kernels or of MPFR: it works from [`Results`] alone.
//!
//! Records gain fields as the format grows, so build them with `..Default::default()` or from another record.

// The layers. Each imports only those before it.
mod error;

mod sequence;

mod notation;

mod model;

mod store;

mod view;

mod chart;

mod render;

pub use error::{Error, Result};
pub use model::{
    Allowed, ArrayRead, Bin, Case, Distance, Draw, Environment, ErrorMap, FORMAT, Fault, FaultCount, Finding, Footnote,
    Grade, HotRange, Limit, MatrixBatch, MatrixCase, Noise, Percentile, Profile, Quantization, Record, Results,
    Settings, ShardState, SignalToNoise, Timing, history, verdict,
};
pub use notation::{
    beside, change, counted, fine_ulp_text, grouped, parse_count, printable, results_that, two_digits, ulp_text,
    ulp_texts,
};
pub use render::{ReportFolder, to_html, to_markdown};
pub use sequence::median;
pub use store::PendingFile;
pub use view::{shell_command, subject_label};

/// Results for a terminal.
pub mod text {
    pub use crate::render::text::{overview, race, record, tests, timings};
    pub use crate::render::{Brief, table};
}

/// Tolerances for tests, as a table, or as Python or Rust to paste. docs/tolerances.md gives the rule.
pub mod tolerances {
    pub use crate::model::{Closeness, Derived, Tolerance, Tolerances, Tried};
}
